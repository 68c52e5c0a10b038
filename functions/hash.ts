import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

export function sha256Of(text: string): string {
  return bytesToHex(sha256(utf8ToBytes(text)));
}

/** For content that arrives in pieces, which the Web Crypto API cannot hash. */
export class RunningHash {
  readonly #state = sha256.create();

  add(piece: Uint8Array | string): void {
    this.#state.update(typeof piece === "string" ? utf8ToBytes(piece) : piece);
  }

  finish(): string {
    return bytesToHex(this.#state.digest());
  }
}
