import { execFile, execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { chown, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { randomHex } from "../../schemas/ids.ts";
import { freePort, Service } from "./services-process.ts";

const DEBIAN_ROOT = "/usr/lib/postgresql";
const run = promisify(execFile);

export interface Postgres {
  service: Service;
  /** Of the superuser, in the database `postgres`. */
  url: string;
  /** Stops it and deletes its data. */
  remove(): Promise<void>;
}

function findPrograms(): string {
  const versions = existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT) : [];
  const newestFirst = versions.sort((a, b) => Number(b) - Number(a));
  const candidates = process.env.POSTGRES_BIN
    ? [process.env.POSTGRES_BIN]
    : newestFirst.map((version) => join(DEBIAN_ROOT, version, "bin"));
  const folder = candidates.find((candidate) => existsSync(join(candidate, "initdb")));
  if (folder) return folder;
  throw new Error(
    "PostgreSQL was not found. Run `apt-get install postgresql`, or set POSTGRES_BIN to the " +
      "folder that holds initdb.",
  );
}

/** Postgres refuses to run as root. */
function unprivilegedUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "postgres"]));
  return { uid: idOf("-u"), gid: idOf("-g") };
}

/** A private, durable server on loopback. `settings` are those of postgresql.conf. */
export async function startPostgres(settings: Record<string, string> = {}): Promise<Postgres> {
  const programs = findPrograms();
  const user = unprivilegedUser();
  const folder = await mkdtemp(join(tmpdir(), "rollyard-postgres-"));
  if (user) await chown(folder, user.uid, user.gid);
  const data = join(folder, "data");
  const password = randomHex(12);
  const passwordFile = join(folder, "password");
  await writeFile(passwordFile, password);

  const asUser = { ...user, cwd: folder, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const access = ["--username=postgres", "--auth=scram-sha-256", `--pwfile=${passwordFile}`];
  await run(join(programs, "initdb"), [data, "--encoding=UTF8", "--no-sync", ...access], asUser);

  const port = String(await freePort());
  const configuration = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    fsync: "on",
    max_connections: "300",
    ...settings,
  };
  const flags = Object.entries(configuration).map(([name, value]) => `--${name}=${value}`);
  const service = new Service({
    ...asUser,
    name: "PostgreSQL",
    command: join(programs, "postgres"),
    args: ["-D", data, ...flags],
    // SIGTERM would wait for every client to leave.
    stopSignal: "SIGINT",
    async isReady() {
      await run(join(programs, "pg_isready"), ["-h", "127.0.0.1", "-p", port, "-U", "postgres"]);
      return true;
    },
  });
  await service.start();
  return {
    service,
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    async remove() {
      await service.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
