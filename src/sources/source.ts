import { z } from 'zod';
import { FIELDS } from '../formats/feeds/columns.js';
import { DATE_ORDERS } from '../formats/feeds/dates.js';

export const FORMATS = ['taxii', 'misp', 'list', 'csv', 'json'] as const;
export type Format = (typeof FORMATS)[number];
/** Stands for the secret in a URL, or as the user's name. */
export const PLACEHOLDER = '{secret}';
export const MODES = ['snapshot', 'window'] as const;

/** A source's settings, with their defaults filled in. They are stored, so a new one needs a default. */
export const sourceSettings = z.object({
  url: z.string(),
  format: z.enum(FORMATS),
  mode: z.enum(MODES),
  every: z.number(),
  severity: z.string().optional(),
  /** In percent. */
  maxShrink: z.number().default(50),
  /** In MiB, of a download and of what it unpacks to. */
  maxSize: z.number().default(128),
  /** The id of an enclave's collection. */
  deliverTo: z.string().optional(),
  /** The title or id to look for at a discovery URL. */
  collection: z.string().optional(),
  backfill: z.number().optional(),
  column: z.partialRecord(z.enum(FIELDS), z.string()).optional(),
  where: z.tuple([z.string(), z.string()]).optional(),
  scale: z.number().optional(),
  dateOrder: z.enum(DATE_ORDERS).optional(),
  secretEnv: z.string().optional(),
  secretFile: z.string().optional(),
  user: z.string().optional(),
  header: z.string().optional(),
  clientCert: z.string().optional(),
  clientKey: z.string().optional(),
  ca: z.string().optional(),
});
export type SourceSettings = z.infer<typeof sourceSettings>;

/** Why a source cannot be read. The message is for the operator, and holds no secret. */
export class SourceError extends Error {
  constructor(
    message: string,
    /** The reply's, where that is the cause. */
    readonly status?: number,
    /** When the server asked to be left alone until. */
    readonly retryAt?: number,
  ) {
    super(message);
  }
}
