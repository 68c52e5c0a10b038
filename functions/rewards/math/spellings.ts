// Where notation has two meanings, there is a spelling for each.

const THOUSANDS = /(?<![\d.]|\d,)[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)/g;
const MAX_SIGNS = 3;

function withThousandsJoined(text: string): string {
  return text.replace(THOUSANDS, (digits, index: number) => {
    const around = text.charAt(index - 1) + text.charAt(index + digits.length);
    const isTuple = /[([⟨][)\]⟩]/.test(around) && !digits.includes(",0");
    return isTuple ? digits : digits.replaceAll(",", "");
  });
}

/** The likeliest first. */
export function spellingsOf(text: string): string[] {
  const joined = withThousandsJoined(text);
  const spellings = [
    joined,
    // 30,150 may be a list.
    /,0|[¤€£¥₹]/.test(text) ? joined : text,
    joined.replace(/\blog\b(?!\s?_)/g, "ln"),
    // In 2e-1, e may be Euler's number.
    joined.replace(/(?<=\d)e(?=[+-]\d(?!\d))/g, " e "),
    // In 5 m, m may be a variable, and so may the letters of mn.
    joined.replace(/(?<=[\d}])\s(?=[a-zA-Z](?:\^\S+)?$)/, "*"),
    joined.replace(/^[^\W\d_aeiouA-Z]{1,2}[a-z]$|^[ae][b-df-m]$/, (word) => [...word].join("*")),
  ];
  return [...new Set(spellings)];
}

/** Each ± is chosen on its own, unless a ∓ ties them together. */
export function signChoicesOf(text: string): string[] {
  const signs = text.match(/[±∓]/g)?.length ?? 0;
  if (signs === 0 || signs > MAX_SIGNS) return [text];
  if (!text.includes("∓"))
    return ["+", "-"].flatMap((sign) => signChoicesOf(text.replace("±", sign)));
  return [
    text.replaceAll("±", "+").replaceAll("∓", "-"),
    text.replaceAll("±", "-").replaceAll("∓", "+"),
  ];
}
