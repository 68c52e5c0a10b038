import { sleep } from "../schemas/time.ts";
import type { Database } from "./database.ts";

// Rollouts that shared a sampling batch reach each write within moments of each other.
export const GATHER_MS = 2;

interface Lot<Item, Result> {
  items: Item[];
  results: Promise<Result[]>;
}

/**
 * Turns a statement over many items into a function of one. Calls that come together share the
 * statement, and its failure. `write` gives one result for each item, in order.
 */
export function gathered<Item, Result>(
  write: (db: Database, items: Item[]) => Promise<Result[]>,
): (db: Database, item: Item) => Promise<Result> {
  const openLots = new WeakMap<Database, Lot<Item, Result>>();

  function openLot(db: Database): Lot<Item, Result> {
    const items: Item[] = [];
    const results = sleep(GATHER_MS).then(() => {
      openLots.delete(db);
      return write(db, items);
    });
    openLots.set(db, { items, results });
    return { items, results };
  }

  return async (db, item) => {
    const { items, results } = openLots.get(db) ?? openLot(db);
    const index = items.push(item) - 1;
    return (await results)[index] as Result;
  };
}
