import { remainsOf } from '../mapping/publish/version.js';
import { isIdentifier, typeOfId } from '../stix/identifier.js';
import { type StixObject, stringsOf } from '../stix/object.js';
import { markingRefs } from '../stix/tlp.js';

export type Content = Record<string, unknown>;

/** The references without which a link means nothing. */
const ENDS = new Map([
  ['relationship', ['source_ref', 'target_ref']],
  ['sighting', ['sighting_of_ref']],
]);

/**
 * The types that are in a view only while what they refer to is. Each can rest only on a lower level, since
 * copies that rested on each other would be revoked and issued in turn without end.
 */
const LEVELS = new Map([
  ['relationship', 1],
  ['sighting', 1],
  ['grouping', 2],
  ['note', 3],
  ['opinion', 4],
]);

const PLACEHOLDERS = new Map<string, Content>([
  ['note', { content: 'Withdrawn note' }],
  ['grouping', { name: 'Withdrawn grouping' }],
]);

const endsOf = (type: string): string[] => ENDS.get(type) ?? [];
const levelOf = (type: string): number => LEVELS.get(type) ?? 0;

const NOT_CONTENT = /^(type|spec_version|id|created|modified|revoked|granular_markings)$|_refs?$/;

/** The objects whose copies a copy of this one refers to. */
export function targetsOf(object: StixObject): string[] {
  return [
    ...stringsOf(endsOf(object.type).map((end) => object[end])),
    ...stringsOf(object.object_refs),
  ].filter(isIdentifier);
}

/** What cannot change under one id. */
export function basisOf(type: string, content: Content): string {
  return stringsOf(endsOf(type).map((end) => content[end])).join(' ');
}

/** A stored object, less its id and version. */
export function storedContent({
  type,
  spec_version,
  id,
  created,
  modified,
  ...content
}: StixObject): Content {
  return content;
}

/**
 * An object as the view says it, less its id and version: it refers only to what the view holds. Undefined when
 * too little of that is there.
 */
export function copiedContent(
  object: StixObject,
  view: {
    identityId: string;
    markingId: string;
    markingOf(id: string): string;
    copyOf(id: string): string | undefined;
  },
): Content | undefined {
  const content: Content = {
    created_by_ref: view.identityId,
    ...Object.fromEntries(Object.entries(object).filter(([name]) => !NOT_CONTENT.test(name))),
  };
  const level = levelOf(object.type);
  const bears = (id: string): boolean => levelOf(typeOfId(id)) < level;
  for (const end of endsOf(object.type)) {
    const copy = view.copyOf(String(object[end]));
    if (copy === undefined || !bears(copy)) return undefined;
    content[end] = copy;
  }
  const members = [...new Set(stringsOf(object.object_refs).flatMap((id) => view.copyOf(id) ?? []))];
  if (level > 0 && !ENDS.has(object.type) && !members.some(bears)) return undefined;
  if (members.length > 0) content.object_refs = members;
  else if (object.type === 'report') content.object_refs = [view.identityId];
  // A granular marking may point at what the copy has lost, so it comes to cover the whole.
  content.object_marking_refs = [...new Set([view.markingId, ...markingRefs(object).map(view.markingOf)])];
  return content;
}

/** What is left of a copy in its revocation: not its text, which may be why it was withdrawn. */
export function remainsOfCopy(copy: StixObject): Content {
  const { description, abstract, explanation, external_references, ...rest } = storedContent(copy);
  // Consumers act on an indicator's custom properties, such as a score. On anything else they are more text.
  const kept = Object.entries(rest).filter(([name]) => copy.type === 'indicator' || !name.startsWith('x_'));
  return remainsOf(copy.type, { ...Object.fromEntries(kept), ...PLACEHOLDERS.get(copy.type) });
}
