import type { RequestHandler } from 'express';
import { issueToken } from '../access/tokens.js';
import type { HubDb } from '../db/database.js';

/** The client credentials grant of RFC 6749, section 4.4. */
export function tokenEndpoint(db: HubDb): RequestHandler {
  return (request, response) => {
    const [, encoded = ''] = /^Basic +(\S+)$/i.exec(request.get('Authorization') ?? '') ?? [];
    const [apiKey = '', ...secret] = Buffer.from(encoded, 'base64').toString().split(':');
    const issued = issueToken(db, apiKey, secret.join(':'));
    if (!issued) {
      response.status(401).set('WWW-Authenticate', 'Basic realm="hub"');
      response.json({ error: 'invalid_client', error_description: 'The API key or secret is wrong.' });
      return;
    }
    const grantType: unknown = request.body?.grant_type ?? request.query.grant_type;
    if (grantType !== 'client_credentials') {
      response.status(400).json({
        error: grantType === undefined ? 'invalid_request' : 'unsupported_grant_type',
        error_description: 'Send the form field grant_type=client_credentials.',
      });
      return;
    }
    response.json({
      access_token: issued.token,
      token_type: 'bearer',
      expires_in: issued.secondsLeft,
      scope: 'read',
    });
  };
}
