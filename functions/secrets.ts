import { bytesToHex, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";

const FORMAT = "v1";
const NONCE_BYTES = 12;

export class SecretError extends Error {}

/** Encrypts what must be stored but never shown. `owner` ties the result to one project. */
export interface SecretBox {
  seal(plain: string, owner: string): Promise<string>;
  open(sealed: string, owner: string): Promise<string>;
}

async function deriveKey(passphrase: string): Promise<CryptoKey> {
  const material = await crypto.subtle.importKey("raw", utf8ToBytes(passphrase), "HKDF", false, [
    "deriveKey",
  ]);
  const info = utf8ToBytes(`rollyard secrets ${FORMAT}`);
  const derivation = { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info };
  const usages: KeyUsage[] = ["encrypt", "decrypt"];
  return crypto.subtle.deriveKey(
    derivation,
    material,
    { name: "AES-GCM", length: 256 },
    false,
    usages,
  );
}

async function decrypt(
  key: CryptoKey,
  hex: { iv: string; content: string },
  owner: string,
): Promise<string> {
  const cipher = { name: "AES-GCM", iv: hexToBytes(hex.iv), additionalData: utf8ToBytes(owner) };
  const plain = await crypto.subtle.decrypt(cipher, key, hexToBytes(hex.content));
  return new TextDecoder().decode(plain);
}

/** The first passphrase seals; any of them opens, so that one can be replaced without loss. */
export async function createSecretBox(current: string, earlier: string[] = []): Promise<SecretBox> {
  const sealingKey = await deriveKey(current);
  const keys = [sealingKey, ...(await Promise.all(earlier.map(deriveKey)))];

  return {
    async seal(plain, owner) {
      const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
      const cipher = { name: "AES-GCM", iv, additionalData: utf8ToBytes(owner) };
      const sealed = await crypto.subtle.encrypt(cipher, sealingKey, utf8ToBytes(plain));
      return [FORMAT, bytesToHex(iv), bytesToHex(new Uint8Array(sealed))].join(".");
    },

    async open(sealed, owner) {
      const [format, iv = "", content = ""] = sealed.split(".");
      if (format !== FORMAT) throw new SecretError("A newer Rollyard stored this secret. Upgrade.");
      for (const key of keys) {
        const plain = await decrypt(key, { iv, content }, owner).catch(() => null);
        if (plain !== null) return plain;
      }
      throw new SecretError(
        "The stored secret was encrypted with another key. Give every server the same " +
          "ROLLYARD_SECRET_KEY, or put the definition again.",
      );
    },
  };
}
