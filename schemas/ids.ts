import { bytesToHex } from "@noble/hashes/utils.js";

export function randomHex(bytes: number): string {
  return bytesToHex(crypto.getRandomValues(new Uint8Array(bytes)));
}

/** Starts with the time, so that new rows land together in an index. */
export function newId(prefix: string): string {
  return `${prefix}_${Date.now().toString(16).padStart(12, "0")}${randomHex(10)}`;
}

export function newSeed(): number {
  return Number.parseInt(randomHex(4), 16);
}
