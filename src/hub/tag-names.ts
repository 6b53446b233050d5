import { v5 as nameBasedGuid } from 'uuid';
import { z } from 'zod';

/** Part of the stored format: clients keep the ids made from it. */
const TAG_NAMESPACE = '6d0f6a0c-41d5-4c0b-9a43-7c1f0e5b8a27';

/** Of one report, or of one value in one enclave. */
export const MOST_TAGS = 1000;

export const tagName = z
  .string()
  .trim()
  .toLowerCase()
  .min(1)
  .max(90, { abort: true })
  .regex(/^\P{Cc}*$/u, 'a tag cannot hold control characters');

export const tagGuid = (enclaveGuid: string, name: string): string =>
  nameBasedGuid(Buffer.from(`${enclaveGuid}|${name}`), TAG_NAMESPACE);
