// npx tsx test/helpers/services-cli.ts [COMMAND...]
// Runs the command against a private PostgreSQL and MinIO. With no command, prints their settings
// as `export` lines and serves until interrupted.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { startServices } from "./services.ts";

const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupted.abort());

const [command, ...args] = process.argv.slice(2);
const services = await startServices();
try {
  if (command) {
    const env = { ...process.env, ...services.env };
    const child = spawn(command, args, { env, stdio: "inherit", signal: interrupted.signal });
    const [status] = await once(child, "exit");
    process.exitCode = status ?? 1;
  } else {
    for (const [name, value] of Object.entries(services.env)) {
      console.log(`export ${name}=${value}`);
    }
    if (!interrupted.signal.aborted) await once(interrupted.signal, "abort");
  }
} finally {
  await services.remove();
}
