import { isWord, MATH_WORDS } from "./expression.ts";
import { TEXT_SPACE } from "./normalize.ts";
import { decimal, divide, fraction, multiply, type Numeric, ONE, PI } from "./numeric.ts";
import { OPERATIONS } from "./operations.ts";
import { NUMBER_WORD } from "./words.ts";

export interface Unit {
  measure: {
    /** Such as "length^1 time^-1". Empty for a pure number, such as a percentage or an angle. */
    dimension: string;
    /** In the dimension's base unit. */
    size: Numeric;
  } | null;
  /** Words that we do not know as units, such as "apples", in the singular. */
  labels: string[];
}

/** By dimension: the names of each unit, and its size. */
const MEASURES: Record<string, Record<string, string>> = {
  length: {
    "m meter metre": "1",
    "km kilometer kilometre": "1000",
    "cm centimeter centimetre": "0.01",
    "mm millimeter millimetre": "0.001",
    "μm micrometer micron": "0.000001",
    "nm nanometer": "0.000000001",
    "in inch inches": "0.0254",
    "ft foot feet": "0.3048",
    "yd yard": "0.9144",
    "mi mile": "1609.344",
  },
  "length^3": {
    "l L liter litre": "0.001",
    "ml milliliter millilitre cc": "0.000001",
    "gal gallon": "0.003785411784",
  },
  mass: {
    "g gram": "1",
    "kg kilogram": "1000",
    "mg milligram": "0.001",
    "lb pound": "453.59237",
    "oz ounce": "28.349523125",
  },
  time: {
    "s sec second": "1",
    "ms millisecond": "0.001",
    "min minute": "60",
    "h hr hour": "3600",
    day: "86400",
    week: "604800",
  },
  calendar: { month: "1", "yr year": "12" },
  dollar: { "¤ dollar usd": "1", "¢ cent": "0.01" },
  euro: { "€ euro eur": "1" },
  sterling: { "£ gbp": "1" },
  yen: { "¥ yen yuan": "1" },
  rupee: { "₹ rupee": "1" },
  celsius: { "°c celsius": "1" },
  fahrenheit: { "°f fahrenheit": "1" },
  kelvin: { "K kelvin": "1" },
  force: { "N newton": "1", kn: "1000" },
  energy: { "J joule": "1", "kj kilojoule": "1000" },
  power: { "W watt": "1", "kw kilowatt": "1000" },
  voltage: { "V volt": "1" },
  current: { "A amp ampere": "1" },
  resistance: { "Ω ohm": "1" },
  pressure: { "pa pascal": "1", kpa: "1000" },
  frequency: { "hz hertz": "1", khz: "1000" },
  amount: { "mol mole": "1" },
  "": { "% percent": "0.01", "rad radian": "1", dozen: "12" },
};

const KNOWN = new Map<string, { base: string; power: number; size: Numeric }>();
for (const [dimension, units] of Object.entries(MEASURES)) {
  const [base = "", power = "1"] = dimension.split("^");
  for (const [names, size] of Object.entries(units)) {
    const known = { base, power: Number(power), size: decimal(size) };
    for (const name of names.split(" ")) KNOWN.set(name, known);
  }
}
for (const name of ["°", "deg", "degree"]) {
  KNOWN.set(name, { base: "", power: 1, size: divide(PI, fraction(180n)) });
}

/** After a number, these change what it says, so they cannot be dropped as a label is. */
const NOT_A_LABEL =
  /^(?:or|and|not|no|maybe|perhaps|possibly|probably|either|plus|minus|than|least|most|squared|cubed|factorial|root|power|wrong|incorrect|is)$/i;

const WORD = /(?:°\s?[CF]\b|[°%¢¤€£¥₹]|\p{L}[\p{L}'.-]*)/u.source;
const POWER = /\^(?:\{(-?\d)\}|(-?\d))/.source;
const PIECE = new RegExp(`[\\s*]*(?:(/)|(${WORD})\\s?(?:${POWER})?)`, "uy");
/** Units that are as often a product. Nobody means one by 18cm, and a kilonewton is kN. */
const TWO_VARIABLES = /^(?:[mM][gs]|[nN][mM]|k[njw]|pa|M[lLm]|mM)(?![a-zA-Z])/;
const MAX_UNIT_CHARACTERS = 60;

function lookUp(word: string): ReturnType<typeof KNOWN.get> {
  if (word.length === 1) return KNOWN.get(word);
  const name = word.toLowerCase().replace(/\s/, "");
  return KNOWN.get(name) ?? (name.length > 2 ? KNOWN.get(name.replace(/s$/, "")) : undefined);
}

function spelledOut(words: string): string {
  return words
    .replace(/\bmph\b/i, "mi/h")
    .replace(/\bk(?:ph|mh|mph)\b/i, "km/h")
    .replace(/\bper\s?cent\b/i, "%")
    .replace(/\bdegrees?\s([CF])(?:elsius|ahrenheit)?\b/i, (_, scale) => `°${scale.toUpperCase()}`)
    .replace(/\b(?:square|sq)\b\.?\s?(\p{L}+)|(\p{L}+)\ssquared\b/u, "$1$2^2")
    .replace(/\b(?:cubic|cu)\b\.?\s?(\p{L}+)|(\p{L}+)\scubed\b/u, "$1$2^3")
    .replace(/\b(?:per|an?(?=\s\p{L}))\b/gu, "/");
}

/** Null unless all of `words` is units and labels. `isText` if it was set apart as text. */
export function parseUnit(words: string, isText: boolean): Unit | null {
  const text = spelledOut(words);
  const powers = new Map<string, number>();
  const labels: string[] = [];
  let size: Numeric | null = null;
  let sign = 1;
  for (let position = 0; position < text.length; position = PIECE.lastIndex) {
    PIECE.lastIndex = position;
    const [, slash, written = "", braced, bare] = PIECE.exec(text) ?? [];
    if (slash) sign = -1;
    else if (written === "") return null;
    const word = written.replaceAll(".", "");
    // In "5 people in line", "in" is no inch.
    const known = labels.length > 0 && sign === 1 ? undefined : lookUp(word);
    const power = sign * Number(braced ?? bare ?? 1);
    if (known) {
      // A pure number may be applied or left out, so a chain of them would be two guesses in one.
      if (known.base === "" && (size !== null || Math.abs(power) !== 1)) return null;
      if (known.base) powers.set(known.base, (powers.get(known.base) ?? 0) + power * known.power);
      size = multiply(size ?? ONE, OPERATIONS.power(known.size, fraction(BigInt(power))));
    } else if (word !== "") {
      const isProse = isText || position > 0 || /^[ap]m$|^\p{Lo}/iu.test(word) || isWord(word);
      const isSymbol = /^[a-zα-ω]$/i.test(word) || MATH_WORDS.includes(word);
      if (
        !isProse ||
        isSymbol ||
        word.split("-").some((part) => NOT_A_LABEL.test(part) || NUMBER_WORD.test(part))
      )
        return null;
      labels.push(word.toLowerCase().replace(/(?<=..)e?s$|(?<=..)e$/, ""));
    }
  }
  const parts = [...powers].map(([base, power]) => `${base}^${power}`);
  return { measure: size && { dimension: parts.sort().join(" "), size }, labels };
}

/** The ways to cut a unit off the end of `text`, longest unit first. */
export function* unitSplitsOf(
  text: string,
): Generator<{ amount: string; unit: Unit; isSurelyUnit: boolean; isLikelyProduct: boolean }> {
  const starts = text.matchAll(/(?<=[\d\s)}π!])[\p{L}°%¢¤€£]|(?<=\d)\/(?=\s?\p{L}{2})/gu);
  for (const { index } of starts) {
    if (text.length - index > MAX_UNIT_CHARACTERS) continue;
    const [amount, words] = [text.slice(0, index), text.slice(index)];
    const isText = amount.endsWith(TEXT_SPACE);
    // 5m and 2π h are products, while 5 m and 2π\text{ h} are measures.
    const isLoneLetter = /^[a-zA-ZΩ](?![a-zA-Z]|\/[sh]\b)/.test(words);
    const isSetApart = isText || /^[-\d.,/ ]+ $/.test(amount);
    if (isLoneLetter && !isSetApart) continue;
    // In sin 30°, the degrees belong to the angle.
    if (words.startsWith("°") && /sin|cos|tan|cot|sec|csc/.test(amount)) continue;
    if (words.startsWith("%") && amount.includes("%")) continue;
    // 2axe is a product, although 2 axe may be a count.
    const isAttached = /\d$/.test(amount) && /^[a-z]{3}\b/.test(words);
    const unit = parseUnit(words, isText);
    if (unit === null || (unit.labels.length > 0 && isAttached)) continue;
    const isLikelyProduct = !isSetApart && TWO_VARIABLES.test(words);
    yield { amount: amount.trim(), unit, isSurelyUnit: isText && !isLoneLetter, isLikelyProduct };
  }
}
