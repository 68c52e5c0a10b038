import { messageOf } from "../../schemas/problem.ts";
import { openInstance } from "./instance.ts";

function fail(error: unknown): never {
  console.error(`rollyard: ${messageOf(error)}`);
  Deno.exit(1);
}

const instance = await openInstance(Deno.env.toObject()).catch(fail);
const { host: hostname, port } = instance.settings;

Deno.cron("sweep", "* * * * *", instance.onEveryMinute);
const server = Deno.serve({ hostname, port }, instance.handle);

for (const signal of ["SIGINT", "SIGTERM"] as const) {
  Deno.addSignalListener(signal, async () => {
    await instance.close(() => server.shutdown());
    Deno.exit(0);
  });
}
