import { readUpstreamValue } from '../values/value.js';
import type { Absence, Desired, Held, Outlet } from './desired.js';

/** A malware family, threat actor, attack pattern or vulnerability. The service gives only its name. */
export function desiredEntity({ mappings }: Outlet, stixType: string, held: Held): Desired | Absence {
  const entity = readUpstreamValue(mappings, held.type, held.value);
  if (entity.kind !== 'entity' || entity.type !== stixType) return 'unmapped';
  const isCve = stixType === 'vulnerability' && /^CVE-\d{4}-\d{4,}$/.test(entity.value);
  return {
    tlpRank: held.tlpRank,
    created: held.firstSeen,
    content: {
      name: entity.value,
      ...(stixType === 'malware' && { is_family: true }),
      ...(isCve && { external_references: [{ source_name: 'cve', external_id: entity.value }] }),
    },
  };
}

/** STIX 2.1 section 4.7.2 lists what an indicator `indicates`, and a vulnerability is not among them. */
export function linkTo(stixType: string): string {
  return stixType === 'vulnerability' ? 'related-to' : 'indicates';
}

/** A relationship takes the creation time of its source, and its marking unless what it states has a stricter one. */
export function desiredRelationship(
  source: { readonly id: string; readonly tlpRank: number; readonly created: number },
  relationshipType: string,
  targetId: string,
  statedRank = 0,
): Desired {
  return {
    tlpRank: Math.max(source.tlpRank, statedRank),
    created: source.created,
    basis: `${source.id} ${relationshipType} ${targetId}`,
    content: { relationship_type: relationshipType, source_ref: source.id, target_ref: targetId },
  };
}

/** The enclave, as the author of what is published from it. Every caller may see it. */
export function desiredIdentity(title: string, created: number): Desired {
  return { tlpRank: 0, created, content: { name: title, identity_class: 'group' } };
}
