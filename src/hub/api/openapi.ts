import { z } from 'zod';
import type { Operation } from './operation.js';
import { OPERATIONS } from './operations.js';

type Json = Record<string, unknown>;

const errorBody = z.object({
  timestamp: z.int(),
  status: z.int(),
  error: z.string(),
  message: z.string(),
  path: z.string(),
});
const tokenError = z.object({ error: z.string(), error_description: z.string() });

function schemaOf(schema: z.ZodType, io: 'input' | 'output' = 'input'): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  return rest;
}

function content(schema: z.ZodType): Json {
  return {
    [schema instanceof z.ZodString ? 'text/plain' : 'application/json']: { schema: schemaOf(schema) },
  };
}

function queryParameters(query: z.ZodObject | undefined): Json[] {
  return Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, schema]) => {
    // A parameter is described by what it is parsed into, unless that is a transform, which has no schema.
    const parsed = schemaOf(schema, 'output');
    const described = parsed.type ? parsed : schemaOf(schema);
    return { name, in: 'query', required: !schema.safeParse(undefined).success, schema: described };
  });
}

function describe({ route, summary, deprecated, free, query, body, response }: Operation): Json {
  const inPath = [...route.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  return {
    operationId: route.toLowerCase().replace(/\W+/g, '_'),
    tags: [route.split('/').slice(1, 3).join(' ')],
    summary,
    description: free && 'Does not count towards the daily quota.',
    deprecated,
    parameters: [...inPath, ...queryParameters(query)],
    requestBody: body && { required: !body.safeParse(undefined).success, content: content(body) },
    responses: {
      200: { description: 'Success', content: response && content(response) },
      429: { $ref: '#/components/responses/TooManyRequests' },
      '4XX': { $ref: '#/components/responses/Refused' },
    },
  };
}

export function openApiDocument(): Json {
  const paths: Record<string, Json> = {};
  for (const each of OPERATIONS) {
    const [method = '', path = ''] = each.route.split(' ');
    const template = `/api${path.replace(/:(\w+)/g, '{$1}')}`;
    paths[template] = { ...paths[template], [method.toLowerCase()]: describe(each) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'enclave-bridge hub', version: '1.2, 1.3 and 2.0' },
    // Relative to this document, so that it holds behind a proxy with a path prefix.
    servers: [{ url: '..' }],
    security: [{ oauth: [] }],
    paths,
    components: {
      securitySchemes: {
        oauth: { type: 'oauth2', flows: { clientCredentials: { tokenUrl: 'oauth/token', scopes: {} } } },
      },
      responses: {
        Refused: {
          description:
            'A bad request or token (400), no permission (403), not found (404), or too large (413)',
          content: content(z.union([errorBody, tokenError])),
        },
        TooManyRequests: {
          description:
            'Over the rate limit, the quota, or what one user may have open; `waitTime` is in milliseconds',
          content: content(errorBody.extend({ waitTime: z.int() })),
        },
      },
    },
  };
}
