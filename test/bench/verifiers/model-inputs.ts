import { readJsonLines } from "./data.ts";

/** One rollout: its replies are scored together, and so are batched and padded. */
export interface Group {
  prompt: string;
  replies: string[];
}

const AWKWARD_REPLIES = [
  "",
  " \n\t ",
  "Good.",
  "A dull, lifeless and overlong film that wastes its cast.",
  "Très bien, naïve façade! Straße İstanbul ǅ ﬁne",
  "ΟΔΟΣ ΚΑΛΟΣ. Привет, мир! مرحبا بالعالم שלום",
  "这部电影很好看。とても良い映画でした 한국어 ภาษาไทย हिन्दी",
  "good𠀀film 𠮷野家",
  "I loved it 😍👍🏽 👨‍👩‍👧 ❤️",
  "zero\u200Bwidth\u00A0space\uFEFF soft\u00ADhyphen \u0007bell\u0085next\u2028line e\u0301",
  "[SEP] [CLS] [MASK] [PAD] written out, and [sep] too",
  "don't re-run `a<b && c_d` — “quotes”… €5 + £3 = ¥?; 1/2 ≤ x² ~ ^",
  `${"a".repeat(100)} ${"a".repeat(101)}`,
  "wonderful ".repeat(509),
  "wonderful ".repeat(510),
  `${"wonderful ".repeat(510)}terrible`,
  `${"A fine start. ".repeat(150)}${"A dreadful end. ".repeat(300)}`,
];

export async function modelGroups(): Promise<Group[]> {
  const problems = await readJsonLines<{ question: string; answer: string }>("gsm8k/test.jsonl");
  const answers = problems.map(({ answer }) => answer);
  const natural = problems.slice(0, 4).map(({ question }, index) => ({
    prompt: question,
    replies: answers.slice(index, 64).filter((_, position) => position % 4 === 0),
  }));
  // Shorter than, as long as and longer than a prompt that is itself too long.
  const around = ["", "yes", ...[300, 600, 700].map((count) => "no ".repeat(count))];
  return [
    { prompt: "Was the film any good? 好吗", replies: AWKWARD_REPLIES },
    { prompt: "why ".repeat(600), replies: around },
    ...natural,
  ];
}
