const SMALL = (
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen " +
  "fifteen sixteen seventeen eighteen nineteen"
).split(" ");
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const PARTS = "half third fourth fifth sixth seventh eighth ninth tenth".split(" ");
/** Powers of ten. */
const SCALES = new Map(
  Object.entries({
    hundred: 2,
    thousand: 3,
    lakh: 5,
    million: 6,
    crore: 7,
    billion: 9,
    bn: 9,
    trillion: 12,
    千: 3,
    万: 4,
    亿: 8,
  }),
);

const SCALE_NAMES = [...SCALES.keys()].join("|");
const COUNT = `(?:${[...TENS, ...SMALL].join("|")})`;
const PART = `(?:${PARTS.join("|")}|quarter)`;
const SPELLED_NUMBER = new RegExp(
  `^${COUNT}(?:(?:[-\\s]|\\sand\\s)(?:${COUNT}|${SCALE_NAMES}))*(?=$|\\s)`,
  "i",
);
const SPELLED_FRACTION = new RegExp(`^(${COUNT}|a)[-\\s](${PART})s?$`, "i");
const SCALE = new RegExp(`(?<=[\\d}])\\s?(${SCALE_NAMES})s?(?![a-z])`, "gi");

export const NUMBER_WORD = new RegExp(
  `^(?:${COUNT}|${PARTS.join("|")}|halves|(?:${SCALE_NAMES})(?:th)?)s?$`,
  "i",
);

function valueOfWords(words: string): number {
  let [total, group] = [0, 0];
  for (const word of words.toLowerCase().split(/[-\s]/)) {
    const scale = SCALES.get(word);
    if (scale === 2) group *= 100;
    else if (scale !== undefined) [total, group] = [total + group * 10 ** scale, 0];
    else if (TENS.includes(word)) group += 10 * (TENS.indexOf(word) + 2);
    else group += word === "a" ? 1 : Math.max(0, SMALL.indexOf(word));
  }
  return total + group;
}

/** "one two" and "five and six" are lists, which must not be added up. */
const TWO_NUMBERS = new RegExp(
  `\\b(?:${SMALL.join("|")})[-\\s](?:and\\s)?${COUNT}\\b|ty[-\\s](?:and|\\w+ty|\\w+teen|ten|eleven|twelve)\\b`,
  "i",
);

/** "twenty-one" is 21, "two thirds" is 2/3, and "4 million" is 4*10^{6}. */
export function withNumbersInDigits(text: string): string {
  if (!/[a-z]{2}|\p{sc=Han}/iu.test(text) || TWO_NUMBERS.test(text)) return text;
  return text
    .replace(/^(?:negative|minus)\s(?=[\d∞])/i, "-")
    .replace(SPELLED_FRACTION, (_, count: string, part: string) => {
      const place = PARTS.indexOf(part.toLowerCase().replace("quarter", "fourth"));
      return `${valueOfWords(count)}/${place + 2}`;
    })
    .replace(SPELLED_NUMBER, (words) => String(valueOfWords(words)))
    .replace(/^(\d+)\sand\sa\shalf\b/, "$1.5")
    .replace(SCALE, (_, name: string) => `*10^{${SCALES.get(name.toLowerCase())}}`);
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
