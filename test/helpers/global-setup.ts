// Each project lists this set-up, and the first does it: the root's would run after them all.
import makeEmptyDatabase from "./empty-database.ts";

export default function setup() {
  return process.env.TEST_EMPTY_DATABASE ? undefined : makeEmptyDatabase();
}
