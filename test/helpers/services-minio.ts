import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { randomHex } from "../../schemas/ids.ts";
import { answersOk, freePort, Service } from "./services-process.ts";

const BUCKET = "rollyard";

export interface Minio {
  service: Service;
  url: string;
  /** The settings that select its one bucket. */
  env: Record<string, string>;
  /** Stops it and deletes its data. */
  remove(): Promise<void>;
}

function findProgram(): string {
  const folders = process.env.MINIO_BIN ?? process.env.PATH ?? "";
  const candidates = folders.split(delimiter).map((folder) => join(folder, "minio"));
  const program = candidates.find((candidate) => existsSync(candidate));
  if (program) return program;
  throw new Error(
    "MinIO was not found. Run `micromamba create -p FOLDER -c conda-forge minio-server`, and " +
      "put FOLDER/bin on PATH or in MINIO_BIN.",
  );
}

/** A private S3 server on loopback. */
export async function startMinio(): Promise<Minio> {
  const command = findProgram();
  const folder = await mkdtemp(join(tmpdir(), "rollyard-minio-"));
  await mkdir(join(folder, "data", BUCKET), { recursive: true });
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const [user, password] = ["rollyard", randomHex(12)];
  const service = new Service({
    name: "MinIO",
    command,
    args: ["server", "data", "--address", address, "--quiet", "--certs-dir", "certs"],
    cwd: folder,
    env: {
      HOME: folder,
      MINIO_ROOT_USER: user,
      MINIO_ROOT_PASSWORD: password,
      MINIO_UPDATE: "off",
      MINIO_BROWSER: "off",
      MINIO_CALLHOME_ENABLE: "off",
    },
    isReady: () => answersOk(`${url}/minio/health/cluster`),
  });
  await service.start();
  return {
    service,
    url,
    env: {
      S3_BUCKET: BUCKET,
      S3_ENDPOINT: url,
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: user,
      AWS_SECRET_ACCESS_KEY: password,
    },
    async remove() {
      await service.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
