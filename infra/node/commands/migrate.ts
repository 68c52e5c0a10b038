import { migrateDatabase } from "../database.ts";
import { readSettings } from "../settings.ts";

export async function main(): Promise<void> {
  const applied = await migrateDatabase(readSettings(process.env));
  console.log(`The database is up to date. Migrations applied: ${applied}.`);
}
