import { z } from 'zod';
import type { ViewDefinition } from '../../views/configure.js';
import { integer, list, section, text, tlp, toggle } from '../parsers.js';
import type { SettingTable } from '../setting.js';
import { COLLECTION_KEYS } from './collections.js';

const words = (word: z.ZodType<string> = text.toLowerCase()): z.ZodType<string[]> =>
  list(word).refine((given) => given.length > 0, 'expected at least one');

/** One of the standard's types, or a custom one. A mistyped type would quietly give an empty view. */
function typeAmong(standard: string): z.ZodType<string> {
  const types = standard.split(/\s+/);
  return text
    .toLowerCase()
    .refine(
      (type) => types.includes(type) || type.startsWith('x-'),
      `expected a custom x- type, or one of ${types.join(', ')}`,
    );
}

const objectType = typeAmong(`attack-pattern campaign course-of-action grouping identity incident indicator
  infrastructure intrusion-set location malware note opinion relationship report sighting threat-actor tool
  vulnerability`);

const observableType =
  typeAmong(`artifact autonomous-system directory domain-name email-addr email-message file
  ipv4-addr ipv6-addr mac-addr mutex network-traffic process software url user-account windows-registry-key
  x509-certificate`);

/** The keys of an entry of `views`, and the flags of `view add`. */
export const VIEW_KEYS = {
  from: words().describe('The collections that it draws on, by id, alias or name; `*` for all. Required'),
  title: text.optional().describe('Its title. Default: its alias'),
  description: text.optional().describe('Its description'),
  types: words(objectType).optional().describe('Only these STIX types'),
  observables: words(observableType)
    .optional()
    .describe('Only indicators whose pattern tests these types of observable and no others'),
  'min-confidence': integer(0, 100).optional().describe('Only objects with at least this confidence'),
  'max-confidence': integer(0, 100).optional().describe('Only objects with at most this confidence'),
  labels: words().optional().describe('Only objects with one of these labels'),
  'without-labels': words().optional().describe('No objects with one of these labels'),
  'max-tlp': tlp.optional().describe('Only objects with this marking or a looser one'),
  'min-contributors': integer(1, 100)
    .optional()
    .describe('Only indicators whose values this many organisations give'),
  'report-tags': words()
    .optional()
    .describe('Only indicators that a report with one of these tags lists, and those reports'),
  guards: toggle
    .optional()
    .describe('Keep out what is dangerous to block. Default: true, but for a view that 0.1.0 stored'),
  'anonymous-read': toggle.optional().describe('Serve it without a login, up to `anonymous-max-tlp`'),
};

export const viewEntry = section(VIEW_KEYS).transform(
  (given): ViewDefinition => ({
    from: given.from,
    title: given.title,
    description: given.description,
    anonymousRead: given['anonymous-read'] ?? false,
    guards: given.guards,
    filter: {
      types: given.types,
      observables: given.observables,
      minConfidence: given['min-confidence'],
      maxConfidence: given['max-confidence'],
      labels: given.labels,
      withoutLabels: given['without-labels'],
      maxTlp: given['max-tlp'],
      minContributors: given['min-contributors'],
      reportTags: given['report-tags'],
    },
  }),
);

export const viewSettings = {
  views: {
    description: 'Read-only collections that filter one or several enclaves, by alias',
    schema: z
      .record(z.string(), viewEntry, "expected a map from each view's alias to its settings")
      .superRefine((views, context) => {
        const seen = new Set<string>();
        for (const written of Object.keys(views)) {
          const alias = written.toLowerCase();
          const usable = COLLECTION_KEYS.alias.safeParse(alias).success;
          const problem = (message: string): void =>
            context.addIssue({ code: 'custom', path: [written], message });
          if (!usable)
            problem('expected an alias of up to 64 letters, digits, hyphens and underscores, not a UUID');
          if (seen.has(alias)) problem('is given twice');
          seen.add(alias);
        }
      })
      .transform((views) =>
        Object.fromEntries(Object.entries(views).map(([alias, own]) => [alias.toLowerCase(), own])),
      )
      .default({}),
    kind: 'structure',
  },
} satisfies SettingTable;
