import { UserError } from '../../errors/user-error.js';
import type { Mappings, Severity } from '../tables/mappings.js';

/**
 * The highest of some scores, each a `severityLevel` or a `priorityScore` name. Undefined means unscored:
 * there are none, or only ones such as -1 and `UNKNOWN` that the table does not list.
 */
export function severityOf(
  mappings: Mappings,
  scores: readonly (number | string | null | undefined)[],
): Severity | undefined {
  const stated = new Set(scores.map((score) => String(score).trim().toUpperCase()));
  let highest: Severity | undefined;
  for (const level of mappings.severity.levels) {
    const isStated = stated.has(String(level.severityLevel)) || stated.has(level.priorityScore.toUpperCase());
    if (isStated && level.severityLevel > (highest?.severityLevel ?? -1)) highest = level;
  }
  return highest;
}

const lettersOf = (word: string): string => word.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** The highest level whose label is among these tags, however it is punctuated: `severity-high`, `Severity: High`. */
export function severityOfTags(mappings: Mappings, tags: readonly string[]): Severity | undefined {
  const stated = new Set(tags.map(lettersOf));
  const levels = mappings.severity.levels.filter(({ label }) => stated.has(lettersOf(label)));
  return severityOf(
    mappings,
    levels.map(({ severityLevel }) => severityLevel),
  );
}

/** The level that an operator's word names: `high`, or its label. Benign is no default, since it would hide everything. */
export function defaultSeverityOf(mappings: Mappings, word: string | null | undefined): Severity | undefined {
  const level = word ? (severityOf(mappings, [word]) ?? severityOfTags(mappings, [word])) : undefined;
  return level?.benign ? undefined : level;
}

export function checkDefaultSeverity(mappings: Mappings, word: string | null | undefined): void {
  if (!word || word === 'none' || defaultSeverityOf(mappings, word)) return;
  const words = mappings.severity.levels.flatMap((level) =>
    level.benign ? [] : level.priorityScore.toLowerCase(),
  );
  throw new UserError(
    `default-severity: ${JSON.stringify(word)} is not one of ${words.join(', ')}, none.`,
    'invalid',
  );
}

/** The highest level up to this one that stays within a confidence. */
export function severityWithin(
  mappings: Mappings,
  severity: Severity | undefined,
  most: number,
): Severity | undefined {
  if (!severity || severity.confidence <= most) return severity;
  const lower = mappings.severity.levels.filter(({ benign, confidence }) => !benign && confidence <= most);
  return severityOf(
    mappings,
    lower.map(({ severityLevel }) => severityLevel),
  );
}

/** A severity as a stored number that sorts benign below unscored, so one report cannot hide another's value. */
export function gradeOf(severity: Severity | undefined): number {
  return severity ? (severity.severityLevel + 1) * (severity.benign ? -1 : 1) : 0;
}

export function severityOfGrade(mappings: Mappings, grade: number): Severity | undefined {
  return mappings.severity.levels.find((level) => gradeOf(level) === grade);
}
