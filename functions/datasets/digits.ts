// JSON.parse turns every number into a double. These put quotes around those whose digits matter,
// in text that is known to be JSON.
import { endOfString } from "../../schemas/json-size.ts";

/** Sixteen digits before any point, or a three-digit exponent. */
const MAY_OUTGROW_A_DOUBLE = /[^\d.]\d{16}|\d[eE]\+?\d{3}/;

function outgrowsADouble(digits: string): boolean {
  const value = Number(digits);
  return /^-?\d+$/.test(digits) ? !Number.isSafeInteger(value) : !Number.isFinite(value);
}

/** Quotes each number that a double would spoil, such as 9007199254740993. */
export function quoteLongNumbers(json: string): string {
  if (!MAY_OUTGROW_A_DOUBLE.test(json)) return json;
  const stringOrNumber = /"|-?\d[\d.eE+-]*/g;
  let quoted = "";
  let copied = 0;
  for (let found = stringOrNumber.exec(json); found; found = stringOrNumber.exec(json)) {
    if (found[0] === '"') {
      stringOrNumber.lastIndex = endOfString(json, stringOrNumber.lastIndex);
    } else if (outgrowsADouble(found[0])) {
      quoted += `${json.slice(copied, found.index)}"${found[0]}"`;
      copied = stringOrNumber.lastIndex;
    }
  }
  return quoted + json.slice(copied);
}

/** At any depth. Within a string the quote after the name would be escaped, so none matches there. */
export function quoteIdsAndAnswers(json: string): string {
  return json.replace(/("(?:id|answer)"\s*:\s*)(-?\d[\d.eE+-]*)/g, '$1"$2"');
}
