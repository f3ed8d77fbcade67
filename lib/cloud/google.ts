import type { ClusterSpec } from '../api/cluster.ts';
import { Stall } from '../api/errors.ts';
import { isRecord, truncate } from '../api/values.ts';
import { environment } from './environment.ts';
import type { AwsClient } from './google-auth.ts';
import { GoogleError } from './google-error.ts';
import { assumeRole } from './roles.ts';

export type GoogleIdentity = NonNullable<ClusterSpec['googleIdentity']>;

export interface GoogleRequest {
  /** Such as `container` or `storage`. */
  service: string;
  /** With its query string. */
  path: string;
  method?: 'GET' | 'POST' | 'DELETE';
  body?: unknown;
  /** The reply is returned as it is, and not read as JSON. */
  asText?: boolean;
}

const SCOPES = ['https://www.googleapis.com/auth/cloud-platform', 'https://www.googleapis.com/auth/userinfo.email'];
const TIMEOUT_MS = 15_000;

const clients = new Map<string, AwsClient>();

const serviceUrl = (service: string) => `https://${service}.googleapis.com`;

/** Every request to Google passes here, its library's too. None keeps its connection, which NAT may forget. */
function fetchGoogle(target: string | URL | Request, options: RequestInit = {}): Promise<Response> {
  const { googleEndpoint } = environment;
  const url = target instanceof Request ? target.url : target.toString();
  const headers = new Headers(options.headers);
  headers.set('connection', 'close');
  return fetch(googleEndpoint ? url.replace(/^https:\/\/(\w+)\.googleapis\.com(?=\/)/, `${googleEndpoint}/$1`) : url, {
    ...options,
    headers,
    redirect: 'error',
  });
}

/** For the clients of Google's library. */
export const TRANSPORT = { timeout: TIMEOUT_MS, fetchImplementation: fetchGoogle };

/** Trades the stack's access role for a Google token; no key is stored anywhere. */
export async function googleToken(
  identity: GoogleIdentity,
  { fresh = false } = {},
): Promise<{ token: string; expiresAt: number }> {
  const key = JSON.stringify(identity);
  const client = (fresh ? undefined : clients.get(key)) ?? (await federate(identity));
  clients.set(key, client);
  const { token } = await client.getAccessToken();
  if (!token) throw new Error('Google returned no access token');
  return { token, expiresAt: client.credentials.expiry_date ?? Date.now() };
}

export async function callGoogle<T>(identity: GoogleIdentity | undefined, request: GoogleRequest): Promise<T> {
  if (!identity) throw new Stall('NoGoogleIdentity', 'the Cluster needs spec.googleIdentity to call Google Cloud');
  return callGoogleWith((await googleToken(identity)).token, request);
}

/** For a caller with a token of its own, which alone may go to another `origin`. */
export async function callGoogleWith<T>(
  token: string,
  { service, path, method = 'GET', body, asText }: GoogleRequest,
  origin = serviceUrl(service),
): Promise<T> {
  const response = await fetchGoogle(origin + path, {
    method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    ...(body !== undefined && { body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return (await (asText ? response.text() : response.json())) as T;
  const reply: unknown = await response.json().catch(() => undefined);
  const cause = isRecord(reply) && isRecord(reply.error) ? String(reply.error.message) : response.statusText;
  throw new GoogleError(response.status, `Google ${service} answered ${response.status}: ${truncate(cause, 300)}`);
}

async function federate({ audience, serviceAccount }: GoogleIdentity): Promise<AwsClient> {
  const { AwsClient } = await import('./google-auth.ts');
  return new AwsClient({
    audience,
    subject_token_type: 'urn:ietf:params:aws:token-type:aws4_request',
    token_url: `${serviceUrl('sts')}/v1/token`,
    service_account_impersonation_url:
      serviceAccount &&
      `${serviceUrl('iamcredentials')}/v1/projects/-/serviceAccounts/${serviceAccount}:generateAccessToken`,
    scopes: SCOPES,
    transporterOptions: TRANSPORT,
    // Without a supplier the library would ask the EC2 metadata service.
    aws_security_credentials_supplier: {
      getAwsRegion: async () => environment.region,
      async getAwsSecurityCredentials() {
        const { accessKeyId, secretAccessKey, sessionToken } = await assumeRole();
        return { accessKeyId, secretAccessKey, token: sessionToken };
      },
    },
  });
}
