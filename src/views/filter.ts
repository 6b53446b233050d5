import { z } from 'zod';
import { isContainer } from '../mapping/drafts/report.js';
import { type StixObject, stringsOf } from '../stix/object.js';
import { parsePattern } from '../stix/pattern/parse.js';
import type { Pattern, Test } from '../stix/pattern/syntax.js';
import { isObservableType } from '../stix/schemas/objects.js';
import { TLP_LEVELS, tlpRank } from '../stix/tlp.js';

const words = z.array(z.string()).optional();

/** Every part that is set must hold. Words are in lower case. A view's position depends on the order of these keys. */
export const viewFilter = z.object({
  types: words,
  /** Only indicators whose pattern tests nothing but these types of observable. */
  observables: words,
  minConfidence: z.number().optional(),
  maxConfidence: z.number().optional(),
  /** At least one of these. */
  labels: words,
  withoutLabels: words,
  maxTlp: z.enum(TLP_LEVELS).optional(),
  minContributors: z.number().optional(),
  /** Only indicators that a report with one of these labels lists, and those reports. */
  reportTags: words,
});
export type ViewFilter = z.infer<typeof viewFilter>;

/** These describe other objects, or rest on observables, which a view does not hold. */
const NEVER_IN_A_VIEW: readonly string[] = [
  'extension-definition',
  'language-content',
  'malware-analysis',
  'marking-definition',
  'observed-data',
];

/** Why a view with this filter leaves the object out, in the words of its setting. Undefined if it takes it. */
export function exclusion(filter: ViewFilter, object: StixObject, rank: number): string | undefined {
  // What has no versions, as an observable has none, could never be withdrawn.
  const versioned =
    object.created !== undefined && object.modified !== undefined && !isObservableType(object.type);
  if (object.revoked === true) return 'it is revoked';
  if (!versioned || NEVER_IN_A_VIEW.includes(object.type)) return `no view holds such a ${object.type}`;

  const { types, observables, minConfidence, maxConfidence, labels, withoutLabels, maxTlp = 'red' } = filter;
  const confidence = typeof object.confidence === 'number' ? object.confidence : Number.NaN;
  const has = Number.isNaN(confidence) ? 'it has no confidence' : `it has ${confidence}`;
  const hasOneOf = (wanted: readonly string[]): boolean =>
    stringsOf(object.labels).some((label) => wanted.includes(label.toLowerCase()));
  if (rank > tlpRank(maxTlp)) return `max-tlp is ${maxTlp}`;
  if (types && !types.includes(object.type)) return `types is ${types.join(', ')}`;
  if (object.type !== 'indicator') {
    const { minContributors = 0, reportTags } = filter;
    if (minContributors > 1) return 'min-contributors takes only indicators';
    if (reportTags && !(isContainer(object.type) && hasOneOf(reportTags)))
      return `report-tags is ${reportTags.join(', ')}`;
  }
  if (minConfidence !== undefined && !(confidence >= minConfidence))
    return `min-confidence is ${minConfidence}, and ${has}`;
  if (maxConfidence !== undefined && !(confidence <= maxConfidence))
    return `max-confidence is ${maxConfidence}, and ${has}`;
  if (labels && !hasOneOf(labels)) return `labels is ${labels.join(', ')}`;
  if (withoutLabels && hasOneOf(withoutLabels)) return `without-labels is ${withoutLabels.join(', ')}`;
  return observables && !testsOnly(object, observables)
    ? `observables is ${observables.join(', ')}`
    : undefined;
}

function testsOnly({ type, pattern, pattern_type }: StixObject, observables: readonly string[]): boolean {
  function within(node: Pattern | Test): boolean {
    if ('path' in node) return observables.includes(node.path.objectType);
    if ('operands' in node) return node.operands.every(within);
    return within('test' in node ? node.test : node.operand);
  }
  // Intake refuses a pattern that does not parse.
  return type === 'indicator' && pattern_type === 'stix' && within(parsePattern(String(pattern)));
}
