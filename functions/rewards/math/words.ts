const SMALL = (
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen " +
  "fifteen sixteen seventeen eighteen nineteen"
).split(" ");
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const SCALES = { hundred: 2, thousand: 3, million: 6, billion: 9, trillion: 12 };

const DIGIT = SMALL.slice(1, 10).join("|");
const LEADING_NUMBER = new RegExp(
  `^(?:(${TENS.join("|")})(?:[-\\s](${DIGIT}))?|(${SMALL.join("|")}))(?=$|\\s)`,
  "i",
);
const SCALE = new RegExp(`(?<=[\\d}])\\s?(${Object.keys(SCALES).join("|")})s?\\b`, "gi");

/** "twenty-one" is 21, and "4 million" is 4*10^{6}. */
export function withNumbersInDigits(text: string): string {
  const placeIn = (words: string[], word = ""): number => words.indexOf(word.toLowerCase());
  return text
    .replace(/^(?:negative|minus)\s(?=[\d∞])/i, "-")
    .replace(LEADING_NUMBER, (_, tens?: string, digit?: string, small?: string) => {
      if (tens === undefined) return String(placeIn(SMALL, small));
      return String(10 * (placeIn(TENS, tens) + 2) + Math.max(0, placeIn(SMALL, digit)));
    })
    .replace(SCALE, (_, name: string) => `*10^{${SCALES[name.toLowerCase() as "million"]}}`);
}

export const NOTHING =
  /^(?:∅|none|(?:the\s)?empty\sset|(?:there\s(?:is|are)\s)?no\s(?:real\s)?(?:solution|root)s?)$/i;
export const EVERY_REAL = /^(?:ℝ|all\s(?:the\s)?real(?:s|\snumbers))$/i;

/** Words lose their case, spacing and article. Notation loses only its spacing and braces of one. */
export function plainText(text: string): string {
  if (!/^[\p{L}\d\s'’.!"“”-]+$/u.test(text) || !/\p{L}{2}/u.test(text)) {
    return text.replace(/\s/g, "").replace(/\{(\w)\}/g, "$1");
  }
  const words = text.toLowerCase().replace(/^["“]?(?:the|an?)\s/, "");
  return words.replace(/[\s'’!"“”]|[.-](?!\d)/g, "").replace(/^doesnotexist$/, "dne");
}
