// The English that marks, denies, hedges or corrects an answer.

/** One pattern that matches any of these, in either case. */
function anyOf(patterns: RegExp[], flags = ""): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), `i${flags}`);
}

/** "answer", "answer to question 3", but not "check the answer". */
const ANSWER =
  /\banswers?(?<!(?:check|verify|confirm|test|substitut|plug)\w* (?:in )?\w+ answers?)(?: (?:to|for) [^\n.:]{1,60}?)?\** ?/;
const IS = /(?:is|are|(?:would|should|must|will|could|might|may) be)\b ?:?/;

/** What comes just before a final answer. */
export const ANNOUNCEMENT = anyOf(
  [
    new RegExp(`${ANSWER.source}(?:${IS.source}|[:=])`),
    // A heading
    /\banswer(?<=(?:^[#* ]{0,8}|final )answer)\** ?$/,
    /"(?:final_)?answer" ?:/,
    /答案[是为:：]+/,
    // "Wait, it should be 13."
    /\b(?:it is|it's|should be)(?<=\b(?:wait|actually|kidding|wrong|sorry|oops)\b[^\n.]{0,40})(?= \S*\d\S*$)/,
  ],
  "gm",
);

/** As in GSM8K. Not the heading "#### Step 1", nor the first of the choices "A: …", "B: …". */
export const LINE_MARK =
  /(?<!#)####(?= ?[-$\d.,]+ ?$|[^#\n][^\n]{0,2000}(?!.|\n))|^A:(?![^\n]*\nB:)/gm;

/** "The answer is correct" gives none. */
export const REMARK =
  /^(?:(?:in)?correct|right|wrong|consistent|reasonable|verified|unique|as follows|the same)\b/i;

/** Offers what follows beside what came before. */
export const ALTERNATIVE = anyOf([
  /\b(?:or|maybe|perhaps|possibly|alternatively|otherwise)\b/,
  /\b(?:could|might|may|can(?= also)) (?:also |equally |well )*be\b/,
  /\b(?:another|other) possib\w+/,
]);

/** The words between two items of a list. */
export const JOINER = anyOf([
  /^(?:,|and|to|through|either|also)?$/,
  /^if\b.*(?:\band|,)$/,
  new RegExp(`(?:${ALTERNATIVE.source})\\S*(?: \\S+){0,2}$`),
]);

export const CORRECTION = anyOf([
  /\b(?:wait|actually|oops|sorry|kidding|instead|forgot|mistake|error|wrong|incorrect)\b/,
  /\b(?:correct(?:ed|ion|ing| answer)|earlier|re-?(?:check|comput|calculat|do)\w*)\b/,
]);

/** Opens a remark on what the answer would be in another case. */
export const SUPPOSITION = anyOf([
  /\b(?:if|unless|suppos\w+|assuming|without|ignoring|had (?:we|it|the|there)|were (?:we|it|the))\b/,
  /\bcommon (?:mistake|error|pitfall)/,
]);

/** The reply owns up, which a remark on what others get wrong does not. */
export const SELF_CORRECTION = anyOf([
  /\b(?:wait|actually|oops|sorry|kidding|correction|re-?(?:check|comput|calculat|do)\w*)\b/,
  /(?<!if )\b(?:I|we) (?:made|forgot|mis\w+|(?:was|were) wrong)/,
  /\bmy (?:mistake|error)|\b(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|not right)/,
]);

export const INFERENCE =
  /\b(?:so|thus|therefore|hence|then|giv(?:es|ing)|means|get)\b|\\(?:Rightarrow|implies)/i;

/** Gives what follows as a rounding of what came before. */
export const ROUNDING = /\b(?:about|around|approx\w*|roughly|nearly)\b/i;

/** Before a number, says that the answer is something else. */
export const DISOWNING = anyOf([
  /(?:\b(?:not|never|cannot)|n['’]t)(?: \w+)?(?: to)?$/,
  /\b(?:than|neither|nor|anything but|except|twice|(?:half|root|square|cube) of)$/,
]);

/** The same before a box. It is narrower, as "x cannot be \boxed{3}" may answer its question. */
export const DISOWNING_A_BOX =
  /(?:answer is(?: not|n['’]t)|, (?:and |but )?not|instead of)[\s*$\\([]*$/i;

/** After an answer, takes it back. */
export const RETRACTION = /^[\s$*]*(?:\\[)\]] ?)?is (?:wrong|incorrect|not the)/;

/** The words between a result and a number that only says how or when: "meters in", "by selling". */
export const CIRCUMSTANCE =
  /^(?:[\p{L}/]+ ){0,4}(?:(?<!results? )in|for|after|by \p{L}+ing(?: \p{L}+)?)$/u;

/** Before a number that is given rather than found: "So the 3 workers", "To run 540 meters". */
export const LEAD_IN =
  /^(?:(?:so|thus|therefore|hence|then),?)?$|\b(?:the|all|these|those|his|her|their|with|of|if|to \w+|\w+ing)$/i;

/** Where a sentence goes on from its answer to explain it. */
export const EXPLANATION = anyOf([
  /,? (?:because|since|which|where|as|when|given|so|i\.e|e\.g)\b/,
  /, (?:not|and (?:not|this|that)|but not)\b| rather than| instead of/,
  /,? \(?or (?:about|around|approx|roughly)/,
  / is (?:the|my|our) (?:final |correct )?answer/,
  / [-–—] (?=I |[a-z]+ [a-z]{2,} )/,
  // In brackets: words, or the sum that led to it.
  / \((?=[a-z]{2,}[ ,.][^)]*\))(?!or\b)/,
  /(?<=\d) \([\d.$]+ ?[-+*/×][^()]*\)$/,
]);
