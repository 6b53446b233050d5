import { z } from 'zod';
import { isJsonObject } from '../../stix/object.js';
import { CONFIDENCE_LEVELS } from './feed.js';

// A MISP feed, as others write it.

const flag = z
  .unknown()
  .optional()
  .transform((given) => [true, 1, '1', 'true'].some((yes) => yes === given));
const seconds = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]).pipe(
  z
    .number()
    .min(0)
    .max(2 ** 37)
    .transform(Math.floor),
);
const listOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const tags = listOf(z.object({ name: z.string(), deleted: flag })).transform((all) =>
  all.flatMap(({ name, deleted }) => (deleted ? [] : name)),
);
const text = z.string().catch('');

const attribute = z.object({
  type: z.string(),
  value: z.union([z.string(), z.number()]).transform(String).catch(''),
  to_ids: flag,
  deleted: flag,
  comment: text,
  first_seen: text,
  Tag: tags,
});

const event = z.object({
  uuid: z.string().toLowerCase(),
  info: z.string(),
  date: text,
  timestamp: seconds.optional(),
  threat_level_id: z.coerce.string().catch(''),
  Tag: tags,
  Attribute: listOf(attribute),
  Object: listOf(z.object({ deleted: flag, Attribute: listOf(attribute) })),
  EventReport: listOf(z.object({ content: text, deleted: flag })),
});

export type MispEvent = Omit<z.infer<typeof event>, 'Object'>;

/** The types of attribute, alone or as half of a composite, whose values something can be blocked by. */
export const BLOCKABLE =
  /^(?:ip-(?:src|dst)|domain|hostname|url|md5|sha1|sha256|email(?:-src|-dst)?|filename|regkey|btc|phone-number|vulnerability)(?:\|(?:port|ip|md5|sha1|sha256))?$|^regkey\|value$/;

/** Each event's timestamp, by its key. A key that is no UUID is left out, since a URL is made from it. */
export function readManifest(json: unknown): Map<string, number> {
  const entry = z.object({ timestamp: seconds });
  return new Map(
    Object.entries(isJsonObject(json) ? json : {}).flatMap(([uuid, about]) => {
      const { data } = entry.safeParse(about);
      return data && z.guid().safeParse(uuid).success ? [[uuid, data.timestamp]] : [];
    }),
  );
}

/** An event, with its objects' attributes among its own, or why it is none. */
export function readEvent(json: unknown): MispEvent | string {
  const [first] = [isJsonObject(json) && json.response ? json.response : json].flat();
  const { data, error } = event.safeParse(isJsonObject(first) && first.Event ? first.Event : first);
  if (!data) return `it is no MISP event (${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message})`;
  const { Object: objects, ...rest } = data;
  const inObjects = objects.flatMap(({ deleted, Attribute }) =>
    Attribute.map((each) => ({ ...each, deleted: deleted || each.deleted })),
  );
  return { ...rest, Attribute: rest.Attribute.concat(inObjects) };
}

/** What the `misp` taxonomy's confidence tag stands for. */
export function confidenceOfTags(names: readonly string[]): number | undefined {
  return CONFIDENCE_LEVELS.find(([level]) => names.includes(`misp:confidence-level="${level}"`))?.[1];
}
