// AUC over pairs of like length. Bands alone would leave length some credit, since it still varies
// inside one. So pairs whose success is the longer count exactly as much as pairs whose success is
// the shorter, and a reward that only rises or only falls with length gets 0.5.
import type { Auc } from "../../../schemas/audit.ts";
import { sumOf, type Tally, tallyOf, toAuc } from "./auc.ts";
import { groupBy, levelsOf, type Sample } from "./sample.ts";

const MAX_BANDS = 10;
const MIN_SAMPLES_PER_BAND = 20;

/** Samples of one length. */
type Level = Sample[];

/** Bands of about equal size, which never part two samples of one length. */
function bandsOf(samples: Sample[]): Level[][] {
  const count = Math.min(MAX_BANDS, Math.floor(samples.length / MIN_SAMPLES_PER_BAND));
  let shorter = 0;
  return groupBy(levelsOf(samples, "length"), (level) => {
    const band = Math.floor((count * shorter) / samples.length);
    shorter += level.length;
    return band;
  });
}

/** The pairs whose success is in a later level than their failure. Halving avoids listing them. */
function tallySuccessLater(levels: Level[]): Tally {
  if (levels.length < 2) return sumOf([]);
  const earlier = levels.slice(0, Math.floor(levels.length / 2));
  const later = levels.slice(earlier.length);
  const across = [
    ...earlier.flat().filter(({ isSuccess }) => !isSuccess),
    ...later.flat().filter(({ isSuccess }) => isSuccess),
  ];
  return sumOf([tallyOf(across), tallySuccessLater(earlier), tallySuccessLater(later)]);
}

function balancedTally(band: Level[]): Tally {
  const equal = sumOf(band.map(tallyOf));
  const sides = [tallySuccessLater(band), tallySuccessLater(band.toReversed())];
  const pairs = Math.min(...sides.map((side) => side.pairs));
  if (pairs === 0) return equal;
  return sumOf([
    equal,
    ...sides.map((side) => ({ pairs, wins: (pairs * side.wins) / side.pairs })),
  ]);
}

export function aucLengthControlled(samples: Sample[]): Auc {
  const whyNone = "Successes and failures do not overlap in length, so length explains them all.";
  return toAuc(samples, sumOf(bandsOf(samples).map(balancedTally)), whyNone);
}
