// `rollyard serve`, with wake-ups that can be made to fail.
import { once } from "node:events";
import { startServer } from "../../../infra/node/server.ts";
import { readSettings } from "../../../infra/node/settings.ts";
import { listenForWakeUpFaults } from "./wake-ups.ts";

const tamperWith = listenForWakeUpFaults();
const stopAsked = once(process, "SIGTERM");
const server = await startServer(readSettings(process.env));
tamperWith(server.platform.signals);
await stopAsked;
await server.close();
