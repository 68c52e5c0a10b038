// What main.ts uses of Deno, for tsc.
declare namespace Deno {
  const env: { toObject(): Record<string, string> };
  function cron(name: string, schedule: string, handler: () => Promise<void>): Promise<void>;
  function serve(
    options: { hostname: string; port: number },
    handler: (request: Request) => Promise<Response>,
  ): { shutdown(): Promise<void> };
  function addSignalListener(signal: "SIGINT" | "SIGTERM", handler: () => void): void;
  function exit(code?: number): never;
}
