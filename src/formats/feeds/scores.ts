import { FeedError, quote } from './table.js';

/** In the order of the severities, and then the word for none. */
export const SEVERITY_WORDS = ['benign', 'low', 'medium', 'high', 'unknown'] as const;

const WORDS: readonly RegExp[] = [
  /^(?:benign|clean|safe|harmless|false positive|(?:white|allow|safe)listed)$/,
  /^(?:(?:very )?low|info|informational|minor)$/,
  /^(?:medium|med|moderate|suspicious)$/,
  /^(?:(?:very )?high|critical|severe|(?:very )?malicious)$/,
];
const NO_SCORE = /^(?:|unknown|undefined|unscored|not found|none|null|nan|#?n\/?a|-1|[–—?]|-+)$/;
const NUMBER = /^\+?((?:\d{1,4}(?:[.,]\d{1,20})?|\.\d{1,20})(?:e[+-]?\d\d?)?)\s?(%|\/\s?[1-9]\d{0,3})?$/;

/** A severity, a number that still needs its scale, or neither. */
type Score = { severity: number | undefined } | { number: number };

function scoreOf(cell: string): Score | undefined {
  const text = cell
    .normalize('NFKC')
    .trim()
    .toLowerCase()
    .replace(/(?<=[a-z])[\s_-]+/g, ' ');
  if (NO_SCORE.test(text)) return { severity: undefined };
  const named = WORDS.findIndex((words) => words.test(text));
  if (named >= 0) return { severity: named };
  const [, digits, outOf] = NUMBER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const number = Number(digits.replace(',', '.'));
  if (outOf === undefined) return { number };
  const severity = onScale(number, outOf === '%' ? 100 : Number(outOf.slice(1)));
  return severity === undefined ? undefined : { severity };
}

/** The bands of the None, Low, Med, High scale in STIX 2.1, Appendix A. */
function onScale(number: number, scale: number): number | undefined {
  if (number > scale) return undefined;
  if (number === 0) return 0;
  if (scale === 3) return Math.max(1, Math.round(number));
  const percent = Math.round((number / scale) * 1e6) / 1e4;
  return percent < 30 ? 1 : percent < 70 ? 2 : 3;
}

export const isScore = (cell: string): boolean => scoreOf(cell) !== undefined;

/** The top of the scale that a column's numbers are on; undefined when it has none. */
export function inferScale(header: string, cells: readonly string[]): number | undefined {
  const stated = /\b[01]\s?(?:-|–|to)\s?(\d{1,4})\b/.exec(header)?.[1] ?? (header.includes('%') ? 100 : 0);
  if (Number(stated) > 0) return Number(stated);
  const numbers = cells.map(scoreOf).flatMap((score) => (score && 'number' in score ? [score.number] : []));
  if (numbers.length === 0) return undefined;
  const top = numbers.reduce((most, number) => Math.max(most, number));
  const whole = numbers.every(Number.isInteger);
  if (whole && top <= 3) return 3;
  if (!whole && top <= 1) return 1;
  // One mistyped severity must not turn every 3 into 3 out of 100.
  const share = (test: (number: number) => boolean): number => numbers.filter(test).length / numbers.length;
  if (share((number) => number > 10 && number <= 100) >= 0.25 && share((number) => number > 100) <= 0.25)
    return 100;
  throw new FeedError(
    `The numbers in ${quote(header)} go up to ${top}, which fits several scales. Give the highest possible score, such as --scale 10.`,
  );
}

/** An index into SEVERITIES, or undefined for a cell that gives no score. */
export function severityOf(cell: string, scale?: number): number | undefined {
  const score = scoreOf(cell);
  if (!score) throw new FeedError(`${quote(cell)} is not a score; use benign, low, medium, high or a number`);
  if ('severity' in score) return score.severity;
  if (scale === undefined) throw new FeedError(`the score ${cell} has no scale; give --scale`);
  const severity = onScale(score.number, scale);
  if (severity === undefined) throw new FeedError(`the score ${cell} is above the scale of 0 to ${scale}`);
  return severity;
}
