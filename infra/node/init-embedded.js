// Creates an empty PGlite database in the folder given. It runs as a process of its own, because
// this takes half a gigabyte that a process never gives back.
import { PGlite } from "@electric-sql/pglite";

const database = await PGlite.create(process.argv[2]);
await database.close();
