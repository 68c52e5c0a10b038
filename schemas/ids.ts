import { bytesToHex } from "@noble/hashes/utils.js";

export function randomHex(bytes: number): string {
  return bytesToHex(crypto.getRandomValues(new Uint8Array(bytes)));
}

/** Starts with the time, so that new rows land together in an index. */
export function newId(prefix: string): string {
  return `${prefix}_${Date.now().toString(16).padStart(12, "0")}${randomHex(10)}`;
}

/** When `newId` made it, in milliseconds. */
export function timeOfId(id: string): number {
  const start = id.lastIndexOf("_") + 1;
  return Number.parseInt(id.slice(start, start + 12), 16);
}

export function newSeed(): number {
  return Number.parseInt(randomHex(4), 16);
}
