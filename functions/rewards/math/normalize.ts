// Removes presentation, and brings LaTeX, Unicode and plain notation to one spelling.
import { closingBraceOf } from "./brackets.ts";
import { MATH_WORDS } from "./expression.ts";

/** The white space before text, such as a unit. It tells 5\text{m} from 5m. */
export const TEXT_SPACE = "\u00a0";

export const INTEGER = /^-?\d+$/;

const GREEK =
  "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho " +
  "varsigma sigma tau upsilon phi chi psi omega";

/** What each group of LaTeX commands becomes. */
const SPELLINGS: [commands: string, spelling: string][] = [
  ["left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr middle", ""],
  ["displaystyle textstyle rm bf it limits large Large LARGE huge Huge small therefore", ""],
  ["quad qquad space", TEXT_SPACE],
  ["dfrac tfrac cfrac nicefrac sfrac", " frac "],
  ["dbinom tbinom", " binom "],
  ["cdot times ast", "*"],
  ["div", "/"],
  ["pm", "±"],
  ["mp", "∓"],
  ["le leq leqslant", "≤"],
  ["ge geq geqslant", "≥"],
  ["lt", "<"],
  ["gt", ">"],
  ["ne neq", "≠"],
  ["approx", "≈"],
  ["in", "∈"],
  ["cup", "∪"],
  ["cap", "∩"],
  ["setminus backslash", "∖"],
  ["infty", "∞"],
  ["emptyset varnothing", "∅"],
  ["circ degree textdegree", "°"],
  ["vert lvert rvert mid", "|"],
  ["lbrace", "{"],
  ["rbrace", "}"],
  ["lbrack", "["],
  ["rbrack", "]"],
  ["langle", "⟨"],
  ["rangle", "⟩"],
  ["lfloor", "⌊"],
  ["rfloor", "⌋"],
  ["lceil", "⌈"],
  ["rceil", "⌉"],
  ["ldots dots cdots", "..."],
  ["lor vee", " or "],
  ["land wedge", " and "],
  ["colon", ":"],
  ["euro", "€"],
  ["pounds", "£"],
  ["varphi", "φ"],
  ["varepsilon", "ε"],
  ["Delta", "Δ"],
  ["Omega", "Ω"],
  ["lg", " log_{10} "],
];

const COMMANDS = new Map<string, string>([
  ...MATH_WORDS.map((word) => [word, ` ${word} `] as const),
  ...GREEK.split(" ").map((name, index) => [name, String.fromCharCode(0x3b1 + index)] as const),
  ...SPELLINGS.flatMap(([names, to]) => names.split(" ").map((name) => [name, to] as const)),
]);

const WRAPPER =
  /\\(?:(text(?:bf|it|rm|sf|tt|normal)?|mbox|mathrm)|math(?:bf|it|sf)|operatorname|boldsymbol|bm|emph|underline|boxed|fbox|vec|hat)\s?\{/;

function unwrapped(latex: string): string {
  let text = latex;
  for (let found = WRAPPER.exec(text); found; found = WRAPPER.exec(text)) {
    const opening = found.index + found[0].length - 1;
    const closing = closingBraceOf(text, opening);
    if (closing === -1) break;
    const before = text.slice(0, found.index);
    const inner = text.slice(opening + 1, closing);
    const after = text.slice(closing + 1);
    if (/[_^]$/.test(before)) text = `${before}{${inner}}${after}`;
    else if (found[1] && /^[\s~]*[\p{L}\\]/u.test(inner)) {
      text = before + TEXT_SPACE + inner + (/^[\p{L}\d]/u.test(after) ? " " : "") + after;
    } else text = before + (/\\[a-z]+$/.test(before) ? " " : "") + inner + after;
  }
  return text;
}

type Rewrite = [RegExp, string | ((found: string, ...groups: string[]) => string)];

function rewritten(text: string, rewrites: Rewrite[]): string {
  return rewrites.reduce((sofar, [pattern, to]) => sofar.replace(pattern, to as string), text);
}

const FROM_UNICODE: Rewrite[] = [
  [/[⁰¹²³⁴-⁹⁺⁻ⁿ]+/g, (raised) => `^{${raised.normalize("NFKC")}}`],
  [/[₀-₉]+/g, (lowered) => `_{${lowered.normalize("NFKC")}}`],
  [/[¼-¾⅐-⅞]/g, (part) => `\\frac{${part.normalize("NFKC").replace("⁄", "}{")}}`],
  [/ℝ/g, "\\mathbb{R}"],
  [/[º˚∘]/g, "°"],
  [/[^\0-\x7f]+/g, (rest) => rest.normalize("NFKC")],
  [/[−–—‐]/g, "-"],
  [/[×·⋅∙∗]/g, "*"],
  [/[÷⁄∕]/g, "/"],
  [/∛/g, "√[3]"],
  [/∜/g, "√[4]"],
  [/⩽/g, "≤"],
  [/⩾/g, "≥"],
  [/[\u200b-\u200d\u2060]/g, ""],
  [/。/g, "."],
];

const FROM_MARKUP: Rewrite[] = [
  [/\s+/g, " "],
  // Python's powers, as opposed to Markdown's bold.
  [/^([^*]*[\w)}])\*\*(?=[\w(-][^*]*$)/, "$1^"],
  [/(?<=[\w)])\*\*(?=-?\d|\()/g, "^"],
  [/\*\*|__|`/g, ""],
  [/^ ?[*_]([^*_]+)[*_][ .]*$/, "$1"],
  // Backslashes that were escaped once too often.
  [/^(?!.*\\begin).*\\\\[a-z]{2}.*$/, (text) => text.replaceAll("\\\\", "\\")],
  // A row of a matrix ends in two backslashes, which must not be taken for the start of a command.
  [/\\\\(?:\[\d+\w\w\])?/g, ";"],
  [/\\[()[\]]|\\(?:left|right)\.|\\(?:phantom|hspace|(?:text)?color) ?\{[^{}]*\}/g, ""],
  // A dollar sign is money if it is escaped or alone. In pairs it delimits a formula.
  [/\\\$|\$(?=[\d.][^$]*$)(?<=^[^$]*\$)/g, "¤"],
  [/\$/g, ""],
  [/\\mathbb ?\{? ?R ?\}|\\mathbb R|\\R\b/g, "ℝ"],
];

const FROM_LATEX: Rewrite[] = [
  [
    /^\s?\\begin\{(cases|aligned|align\*?)\}(.*)\\end\{\1\}/,
    (_, __, rows) => rows.replace(/[,.]?\s?;\s?&\s?=/g, "=").replace(/&|,\s?(?=;)/g, ""),
  ],
  // A matrix becomes [⊞ a & b ; c & d].
  [/\\begin\{(?:[pbB]|small)?matrix\}|\\begin\{array\}(?: ?\{[lcr| ]*\})?/g, "[⊞"],
  [/;?\s*\\end\{(?:(?:[pbB]|small)?matrix|array)\}/g, "]"],
  [/\\dot ?\{?(\d)\}?(?:(\d*)\\dot ?\{?(\d)\}?)?|\\bar ?\{(\d+)\}/g, "\\overline{$1$2$3$4}"],
  [/\{([^{}]+)\\choose([^{}]+)\}/g, "\\binom{$1}{$2}"],
  [/\{([^{}]+)\\over\b([^{}]+)\}|^([^{}]+)\\over\b([^{}]+)$/g, "\\frac{$1$3}{$2$4}"],
  // Before three digits these separate thousands. Otherwise {,} is a decimal comma.
  [/(?<=\d)(?:'|\{,\}|,\\!\s?|\\[,; ]|~)(?=\d{3}(?!\d))/g, ""],
  [/(?<=\d)\{,\}(?=\d)/g, "."],
  [/\\!/g, ""],
  [/\\[,;: ]|~/g, " "],
  [/\\([a-zA-Z]+)/g, (command, name) => COMMANDS.get(name) ?? command],
  [/\\([{}%&#_|])/g, "$1"],
  [/\s+/g, (space) => (space.includes(TEXT_SPACE) ? TEXT_SPACE : " ")],
  [/(?<=[([{⟨])\s|\s(?=[)\]}⟩])/g, ""],
  [/(?:\{\})?\^\s?(?:°|\{°\}|\{o\})/g, "°"],
];

const FROM_PLAIN: Rewrite[] = [
  [/<=/g, "≤"],
  [/>=/g, "≥"],
  [/(?<=\s)!=/g, "≠"],
  [/\+\/-/g, "±"],
  [/\ba(sin|cos|tan)\b/g, "arc$1"],
  [/\blog(\d+)\(/g, "log_{$1}("],
  [/μ\s(?=[msgL]\b)/g, "μ"],
  [/^\s?US\s?¤/, "¤"],
  [/^\s?Rs\.?\s?(?=\d)/, "₹"],
  [/^(\d+)°\s?(\d+)['′]$/, "($1+$2/60)°"],
  [/^\((\w+)\)(?=_)/, "$1"],
  [/^\[([A-J])\]$/, "($1)"],
  [/(?<=\d)\s?&(?<!⊞.*)/g, ","],
  [/\b(?:infinity|inf|oo)\b/gi, "∞"],
  [/(?<=[)\]}])\s?U\s?(?=[([{])/g, "∪"],
  [/(?<=\d) x (?=\d)|(?<=\d)x(?=10\^)/g, "*"],
  [/(?<![\d.]\s?)\d{1,3}(?: \d{3})+(?![\d/])/g, (digits) => digits.replaceAll(" ", "")],
  // 0.1666... repeats.
  [/(?=\.\d{2,40}\s?\.\.\.)(\.\d*?)(\d{1,6}?)\2+\s?\.\.\./g, "$1\\overline{$2}"],
  [/^\s?<([^<>]+,[^<>]+)>\s?$/, "⟨$1⟩"],
  [/[\s.,;]+$/, ""],
  // The French interval ]0, 1]
  [
    /^\s?[[\]][^[\]]+[,;][^[\]]+[[\]]$/,
    (french) => french.replace(/^\s?\]/, "(").replace(/\[$/, ")"),
  ],
  [/^\s?"([^"]+)"$/, "$1"],
  // Words that introduce the answer, or remark on it.
  [
    /^\s?(?!.*\b(?:not|or)\b)\p{L}{3}[\p{L}\s]{0,40}?(?::|\s(?:is|are)\b:?)(?=\s?[-\d¤([{]|\s(?:frac|sqrt))/u,
    "",
  ],
  [/^\s?(?:about|approximately|exactly)\s(?=[-\d¤])/i, ""],
  [/(?<=[\d}])\s\((?!.*\b(?:not|or|maybe|\w+ion)\b)[a-z]{4}[a-z\s.]{0,40}\)$/, ""],
  // x = 1 \quad y = 2
  [/(?<=\d)\u00a0(?=\p{L}\s?=)/gu, ", "],
];

export function normalize(answer: string): string {
  if (INTEGER.test(answer)) return answer;
  const spelled = /^[ -~]*$/.test(answer) ? answer : rewritten(answer, FROM_UNICODE);
  const latex = unwrapped(rewritten(spelled, FROM_MARKUP));
  return rewritten(rewritten(latex, FROM_LATEX), FROM_PLAIN).trim();
}
