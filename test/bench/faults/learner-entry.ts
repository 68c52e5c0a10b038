// learner-entry.ts RUN [--resample]
import { Client } from "../../../clients/typescript/client.ts";
import { pretendToLearn } from "../rig/external-learner.ts";

const { ROLLYARD_URL: url = "", ROLLYARD_API_KEY: apiKey = "" } = process.env;
const [run = "", flag] = process.argv.slice(2);
const client = new Client({ url, apiKey, retrySeconds: Infinity });
await pretendToLearn(client, run, flag === "--resample" ? "resample" : "replay");
