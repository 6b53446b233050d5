import { z } from 'zod';
import { distinct, ENTITY_TYPES } from '../../extraction/entity.js';
import { recognise } from '../../indicators/recognise.js';
import { longList } from '../../lists.js';
import {
  addToWhitelist,
  listEntries,
  MOST_ENTRIES,
  removeFromWhitelist,
  WHITELIST,
} from '../../safelists/entries.js';
import { flatMapInSteps } from '../../steps.js';
import { type Operation, operation } from '../operation.js';
import { list, namedTypes, page, pageNumber, pageOf, pageSize, sliceOf } from '../parameters.js';
import { indicatorItem, presentIndicator } from '../resources.js';

export const whitelistOperations: Operation[] = [
  operation(
    {
      route: 'POST /1.3/whitelist',
      audit: 'whitelist-changed',
      summary: "Add values to the company's whitelist; those that are no indicator are left out",
      body: longList(z.string(), MOST_ENTRIES),
      response: z.array(indicatorItem),
    },
    async ({ db, caller }, { body }) => {
      const found = await flatMapInSteps(body, (value) => [recognise(db, value) ?? []].flat());
      const entities = distinct(found);
      await addToWhitelist(db, caller.user, entities);
      return entities.map(presentIndicator);
    },
  ),

  operation(
    {
      route: 'GET /1.3/whitelist',
      summary: "The company's whitelist",
      query: z.object({ pageNumber, pageSize: pageSize(100, 1000) }),
      response: page(indicatorItem),
    },
    ({ db, caller }, { query }) =>
      pageOf(listEntries(db, caller.user, WHITELIST, sliceOf(query)), query, presentIndicator),
  ),

  operation(
    {
      route: 'DELETE /1.3/whitelist',
      audit: 'whitelist-changed',
      summary: "Remove a value from the company's whitelist",
      query: z.object({ value: z.string(), indicatorType: list }),
    },
    ({ db, caller }, { query }) =>
      removeFromWhitelist(db, caller.user, query.value, namedTypes(query.indicatorType, ENTITY_TYPES)),
  ),
];
