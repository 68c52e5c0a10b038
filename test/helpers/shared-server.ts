// The global set-up of test/api: one server, in which each file gets a project of its own.
import type { TestProject } from "vitest/node";
import { startWithFreshStore } from "./runtime.ts";

export default async function setup(project: TestProject) {
  const { url, apiKey, close } = await startWithFreshStore(project.getProvidedContext().runtime);
  project.provide("sharedServer", { url, apiKey });
  return close;
}
