import { expect, test } from "vitest";
import { createSecretBox, SecretError } from "../../functions/secrets.ts";

const box = await createSecretBox("passphrase");

test.each(["", "whsec_é😀"])("%j comes back, and is sealed differently each time", async (text) => {
  const sealed = [await box.seal(text, "project"), await box.seal(text, "project")];
  expect(sealed[0]).not.toBe(sealed[1]);
  for (const each of sealed) expect(await box.open(each, "project")).toBe(text);
});

test("format v1 stays readable", async () => {
  expect(
    await box.open(
      "v1.070707070707070707070707.24ec2ab775dd26a1319e30c8c91d56136348a84c84efbb",
      "project",
    ),
  ).toBe("hunter2");
});

test("a secret opens only for its project, and only as it was sealed", async () => {
  const sealed = await box.seal("hunter2", "project");
  await expect(box.open(sealed, "another")).rejects.toThrow(SecretError);
  const flipped = sealed.slice(0, -1) + (sealed.endsWith("0") ? "1" : "0");
  for (const damaged of [flipped, sealed.slice(0, -1), "v1.zz.zz", "v1", ""]) {
    await expect(box.open(damaged, "project")).rejects.toThrow(SecretError);
  }
});

test("an earlier passphrase opens but does not seal, and a missing one is named", async () => {
  const rotated = await createSecretBox("newer", ["passphrase"]);
  expect(await rotated.open(await box.seal("old", "project"), "project")).toBe("old");
  await expect(box.open(await rotated.seal("new", "project"), "project")).rejects.toThrow(
    "ROLLYARD_SECRET_KEY",
  );
});

test("a later format asks for an upgrade", async () => {
  await expect(box.open("v2.00.00", "project")).rejects.toThrow("Upgrade");
});
