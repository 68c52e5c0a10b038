// `npm run migrations -- NAME`: writes the SQL for what changed in db/tables, then gathers all
// migrations in bundle.json, because not every runtime has a file system to read them from.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const FOLDER = "db/migrations";

const name = process.argv[2] ?? "change";
const flags = ["--dialect=postgresql", "--schema=db/tables", `--out=${FOLDER}`, `--name=${name}`];
execFileSync("npx", ["drizzle-kit", "generate", ...flags], { stdio: "inherit" });

const sqlFiles = readdirSync(FOLDER).filter((file) => file.endsWith(".sql"));
const bundle = sqlFiles.sort().map((file) => ({
  name: file.replace(/\.sql$/, ""),
  statements: readFileSync(`${FOLDER}/${file}`, "utf8")
    .split("--> statement-breakpoint")
    .map((statement) => statement.trim()),
}));
writeFileSync(`${FOLDER}/bundle.json`, `${JSON.stringify(bundle, null, 2)}\n`);
