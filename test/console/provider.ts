import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { startBridge } from '../support/bridge.js';
import { freePort } from '../support/postgres.js';

/**
 * A real OpenID provider on loopback, and a bridge that trusts it. `people` are claims by subject. Whoever
 * `signedInAs` names is signed in there with no form, and with nobody it refuses.
 */
export async function providerScene(people, settings = {}) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const [issuer, port] = [`http://127.0.0.1:${server.address().port}`, await freePort()];
  const client = {
    client_id: 'bridge',
    client_secret: 'a secret: with+signs',
    redirect_uris: [`http://127.0.0.1:${port}/console/sso/callback`],
  };
  const provider = new Provider(issuer, {
    clients: [client],
    claims: { email: ['email', 'email_verified'] },
    cookies: { keys: ['test'] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  const answer = provider.callback();
  server.on('request', async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return answer(request, response);
    const accountId = scene.signedInAs;
    if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: client.client_id });
    grant.addOIDCScope('openid email');
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  const own = {
    port,
    'oidc-issuer': issuer,
    'oidc-client-id': client.client_id,
    'oidc-client-secret': client.client_secret,
  };
  const scene = {
    issuer,
    signedInAs: undefined,
    bridge: await startBridge({ settings: { ...own, ...settings } }),
    stopProvider: () => server.close().closeAllConnections(),
    async close() {
      scene.stopProvider();
      await scene.bridge.close();
    },
  };
  return scene;
}
