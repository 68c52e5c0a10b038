import { type Minio, startMinio } from "./services-minio.ts";
import { type Postgres, startPostgres } from "./services-postgres.ts";

export interface Services {
  postgres: Postgres;
  minio: Minio;
  /** DATABASE_URL, S3_BUCKET, S3_ENDPOINT and AWS_*. */
  env: Record<string, string>;
  remove(): Promise<void>;
}

/** A private PostgreSQL and MinIO. Stop, kill or restart either through its `service`. */
export async function startServices(postgresSettings?: Record<string, string>): Promise<Services> {
  const minio = await startMinio();
  const postgres = await startPostgres(postgresSettings).catch(async (error: unknown) => {
    await minio.remove();
    throw error;
  });
  return {
    postgres,
    minio,
    env: { DATABASE_URL: postgres.url, ...minio.env },
    async remove() {
      await Promise.all([postgres.remove(), minio.remove()]);
    },
  };
}
