import { strictestTlp, TLP_LEVELS, type TlpLevel } from '../../stix/tlp.js';
import { tlpOfLabel } from '../../stix/tlp-labels.js';
import type { Mappings } from '../tables/mappings.js';

/** The level that one of the service's tags or a pushed label states, if it is a TLP claim. The table comes first. */
export function tlpOfTag({ tlp }: Mappings, tag: string): TlpLevel | undefined {
  const name = tag.trim().toLowerCase();
  return (
    TLP_LEVELS.find((level) => tlp.tags[level].some((known) => known.toLowerCase() === name)) ??
    tlpOfLabel(name)
  );
}

/** The strictest level that these tags state, or undefined when none is a TLP tag. */
export function tlpOfTags(mappings: Mappings, tags: readonly string[]): TlpLevel | undefined {
  return strictestTlp(tags.map((tag) => tlpOfTag(mappings, tag)));
}

/** The tag to write on the service's report for a level. */
export function tagOfTlp({ tlp }: Mappings, level: TlpLevel): string {
  return tlp.tags[level][0].toLowerCase();
}

/** The level of an untagged report in an enclave of this type. */
export function defaultTlp({ tlp }: Mappings, enclaveType: string | null | undefined): TlpLevel {
  const listed = Object.entries(tlp.enclaveTypes).find(
    ([type]) => type.toUpperCase() === enclaveType?.toUpperCase(),
  );
  return listed?.[1] ?? tlp.default;
}
