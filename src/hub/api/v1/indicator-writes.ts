import { z } from 'zod';
import { badRequest, notFound, quote, tooLarge } from '../../errors.js';
import { classifyAs } from '../../extraction/classify.js';
import type { Entity } from '../../extraction/entity.js';
import { MOST_NOTES, requireAffordable, storeSubmitted } from '../../indicators/direct.js';
import { findEntities, type StoredEntity } from '../../indicators/entities.js';
import { recognise } from '../../indicators/recognise.js';
import { alterIndicatorTags, alterTagsOfValue, tagsOfEntity } from '../../indicators/tags.js';
import { longList } from '../../lists.js';
import { flatMapInSteps } from '../../steps.js';
import { tagGuid, tagName } from '../../tag-names.js';
import { type Call, type Operation, operation } from '../operation.js';
import { namedTypes } from '../parameters.js';
import { instant, tagItem } from '../resources.js';

const MOST_SUBMITTED = 10_000;

const submittedTags = z
  .array(z.object({ name: tagName, enclaveId: z.string().nullish() }))
  .max(100)
  .nullish();
const submitted = z.object({
  value: z.string(),
  indicatorType: z.string().nullish(),
  firstSeen: instant.nullish(),
  lastSeen: instant.nullish(),
  sightings: z.int().min(0).nullish(),
  source: z.string().max(500).nullish(),
  notes: z
    .preprocess((notes) => (typeof notes === 'string' ? [notes] : notes), z.array(z.string()).max(MOST_NOTES))
    .nullish(),
  tags: submittedTags,
});
const submission = z.object({
  enclaveIds: z.array(z.string()).min(1).max(100),
  content: longList(submitted, MOST_SUBMITTED, {
    least: 1,
    tooLong: () => tooLarge(`Submit at most ${MOST_SUBMITTED} indicators at a time.`),
  }),
  tags: submittedTags,
});

function entityOf({ db }: Call, { value, indicatorType }: z.output<typeof submitted>): Entity {
  const entity = indicatorType ? classifyAs(value, namedTypes([indicatorType], [])) : recognise(db, value);
  if (!entity)
    throw badRequest(`${quote(value)} is not an indicator${indicatorType ? ' of that type' : ''}.`);
  return entity;
}

async function submit(call: Call, { enclaveIds, content, tags }: z.output<typeof submission>): Promise<void> {
  const enclaves = [...new Set(enclaveIds.map((guid) => call.caller.enclave(guid, 'create')))];
  const tagged = content.map((item) => ({ ...item, tags: [...(tags ?? []), ...(item.tags ?? [])] }));
  requireAffordable(tagged, enclaves.length);
  const items = await flatMapInSteps(tagged, (item) => {
    if (item.tags.some((tag) => tag.enclaveId && !enclaveIds.includes(tag.enclaveId))) {
      throw badRequest("A tag's enclaveId must be one of enclaveIds.");
    }
    return [{ ...item, ...entityOf(call, item) }];
  });
  await storeSubmitted(call.db, enclaves, items);
}

/** What a value stands for among the caller's enclaves; 404 when nothing. */
export function knownEntities({ db, caller }: Call, value: string): StoredEntity[] {
  const entities = findEntities(db, value, caller.scope());
  if (entities.length === 0) throw notFound(`${quote(value)} is not a known indicator.`);
  return entities;
}

export const indicatorWriteOperations: Operation[] = [
  operation(
    {
      route: 'POST /1.3/indicators',
      audit: 'indicators-submitted',
      summary: 'Submit indicators without a report',
      needs: ['create'],
      free: true,
      body: submission,
    },
    (call, { body }) => submit(call, body),
  ),

  operation(
    {
      route: 'POST /1.3/indicators/tags',
      audit: 'tags-changed',
      summary: 'Add a tag to an indicator',
      needs: ['update'],
      body: z.object({ value: z.string(), tag: z.object({ name: tagName, enclaveId: z.string() }) }),
      response: tagItem,
    },
    (call, { body: { value, tag } }) => {
      const enclave = call.caller.enclave(tag.enclaveId, 'update');
      for (const entity of knownEntities(call, value))
        alterTagsOfValue(call.db, entity, enclave.id, { added: [tag.name] });
      return { guid: tagGuid(enclave.guid, tag.name), name: tag.name, enclaveId: enclave.guid };
    },
  ),

  operation(
    {
      route: 'DELETE /1.3/indicators/tags/:tagId',
      audit: 'tags-changed',
      summary: 'Remove a tag from an indicator',
      query: z.object({ value: z.string() }),
    },
    (call, { path, query }) => {
      const { db, caller } = call;
      for (const { id } of knownEntities(call, query.value)) {
        const tag = tagsOfEntity(db, id, caller.scope()).find(({ guid }) => guid === path.tagId);
        if (tag)
          alterIndicatorTags(db, id, caller.enclave(tag.enclaveId, 'update').id, { removed: [tag.name] });
      }
    },
  ),
];
