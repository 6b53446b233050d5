import { z } from 'zod';
import type {
  CollectionConfiguration,
  CollectionsConfiguration,
} from '../../service/pull/enclaves/configuration.js';
import { choice, list, section, text, tlp, toggle } from '../parsers.js';

/** The keys of an entry of `collections`, and the flags of `collection set`. */
export const COLLECTION_KEYS = {
  expose: toggle.optional().describe('Whether the enclave is read and served. Default: true'),
  title: text.optional().describe("The title that clients show. Default: the enclave's name"),
  alias: text
    .toLowerCase()
    .regex(/^[a-z0-9][a-z0-9_-]{0,63}$/, 'expected up to 64 letters, digits, hyphens and underscores')
    .refine((alias) => !z.guid().safeParse(alias).success, 'expected a name, not a UUID')
    .optional()
    .describe("The name in URLs and grants. Default: a slug of the enclave's first name"),
  description: text.optional().describe('The description that clients show'),
  'default-tlp': tlp
    .optional()
    .describe("The marking of what has no TLP tag. Default: by the enclave's type"),
  'score-sources': list(text)
    .optional()
    .describe(
      'The sources that confidence and attributes are drawn from. Default: the intelligence sources and the enclave itself',
    ),
  'default-severity': text
    .toLowerCase()
    .optional()
    .describe(
      "`low`, `medium` or `high`, for the service's values that no source and no tag scores; in a local collection, for pushed indicators without a confidence. Default: none",
    ),
  review: choice(['off', 'flagged', 'all'])
    .optional()
    .describe(
      'Which pushes wait for a reviewer: none, those that a guard or warninglist hits, or all. Default: off',
    ),
  'show-sources': toggle
    .optional()
    .describe('Whether indicators name their sources and raw scores. Default: false'),
  benign: toggle.optional().describe('Whether values scored benign are served. Default: false'),
  'opencti-score': toggle.optional().describe('Whether indicators carry `x_opencti_score`. Default: false'),
  redact: toggle
    .optional()
    .describe('Whether the service redacts reports before they are served. Default: false'),
  contributions: choice(['as-sent', 'republish'])
    .optional()
    .describe(
      "`as-sent` serves pushes as they came; `republish` only as the bridge's own objects. Default: as-sent",
    ),
  'delete-upstream': toggle
    .optional()
    .describe('Whether a DELETE also deletes in the service. Default: false'),
  'anonymous-read': toggle
    .optional()
    .describe('Whether callers without an account may read it. Default: false'),
};

export const collectionEntry = section(COLLECTION_KEYS).transform((entry): CollectionConfiguration => {
  const given = Object.entries(entry).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [camelCase(key), value]));
});

export const collectionEntries: z.ZodType<CollectionsConfiguration> = z
  .record(z.string(), collectionEntry, "expected a map from each enclave's id or name to its settings")
  .superRefine((entries, context) => {
    const problem = (key: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [key], message });
    for (const field of ['alias', 'title'] as const) {
      const taken = new Map<string, string>();
      for (const [key, entry] of Object.entries(entries)) {
        const name = entry[field]?.toLowerCase();
        if (name === undefined) continue;
        if (key === '*') problem(key, `cannot give every collection one ${field}`);
        else if (taken.has(name)) problem(key, `has the same ${field} as "${taken.get(name)}"`);
        taken.set(name, key);
      }
    }
  })
  .default({});

export function camelCase(key: string): string {
  return key.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}
