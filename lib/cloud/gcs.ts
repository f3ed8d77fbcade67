import { createPrivateKey } from 'node:crypto';
import { rethrowBug } from '../api/bugs.ts';
import { messageOf } from '../api/values.ts';
import type { Cloud } from './cloud.ts';
import { callGoogleWith, type GoogleRequest, TRANSPORT } from './google.ts';
import { GoogleError } from './google-error.ts';
import {
  type FileRequest,
  isRefusal,
  ListingRefused,
  type ObjectPage,
  type PageRequest,
  type SmallFile,
  tooLarge,
} from './listing.ts';

export interface ServiceAccountKey {
  client_email: string;
  private_key: string;
  private_key_id?: string;
}

export interface GcsAccess {
  /** Without one, the Cluster's `googleIdentity` lists, and only at Google. */
  key?: ServiceAccountKey;
  endpoint?: string;
}

interface Listing {
  items?: { name: string; size: string }[];
  nextPageToken?: string;
}

const READ_ONLY = 'https://www.googleapis.com/auth/devstorage.read_only';

/** A step reads its key anew, so a token serves the pages of one step and no longer. */
const tokens = new WeakMap<ServiceAccountKey, string>();

export async function listGcsPage(
  cloud: Cloud,
  access: GcsAccess,
  { bucket, prefix, token }: PageRequest,
): Promise<ObjectPage> {
  const query = new URLSearchParams({
    prefix,
    fields: 'items(name,size),nextPageToken',
    ...(token && { pageToken: token }),
  });
  const path = `/storage/v1/b/${encodeURIComponent(bucket)}/o?${query.toString()}`;
  const { items = [], nextPageToken } = await callStorage<Listing>(cloud, access, { path });
  return { objects: items.map(({ name, size }) => ({ key: name, bytes: Number(size) })), nextToken: nextPageToken };
}

export async function readGcsFile(cloud: Cloud, access: GcsAccess, request: FileRequest): Promise<SmallFile> {
  const path = `/storage/v1/b/${encodeURIComponent(request.bucket)}/o/${encodeURIComponent(request.key)}`;
  const { size, timeCreated, generation } = await callStorage<Record<'size' | 'timeCreated' | 'generation', string>>(
    cloud,
    access,
    { path },
  );
  if (Number(size) > request.maxBytes) throw tooLarge(request);
  const media = `${path}?${new URLSearchParams({ alt: 'media', generation }).toString()}`;
  const text = await callStorage<string>(cloud, access, { path: media, asText: true });
  return { text, modifiedAt: Date.parse(timeCreated) };
}

async function callStorage<T>(
  cloud: Cloud,
  { key, endpoint }: GcsAccess,
  call: Pick<GoogleRequest, 'path' | 'asText'>,
): Promise<T> {
  const request = { service: 'storage', ...call };
  try {
    return key
      ? await callGoogleWith<T>(await tokenOf(key), request, endpoint && new URL(endpoint).origin)
      : await cloud.google<T>(request);
  } catch (error) {
    throw error instanceof GoogleError && isRefusal(error.status)
      ? new ListingRefused(error.status, error.message)
      : error;
  }
}

/** From Google's fixed token endpoint, so no address inside the key is ever dialled. */
async function tokenOf(key: ServiceAccountKey): Promise<string> {
  const held = tokens.get(key);
  if (held) return held;
  const { client_email: email, private_key, private_key_id: keyId } = key;
  if (!isRsaKey(private_key))
    throw new ListingRefused(401, `the private key of ${email} is not an RSA key in PEM form`);
  const { JWT } = await import('./google-auth.ts');
  const client = new JWT({ email, key: private_key, keyId, scopes: [READ_ONLY], transporterOptions: TRANSPORT });
  const { access_token: token } = await client.authorize().catch((error: unknown) => {
    // An unknown, disabled or revoked key is a 400.
    const { status = 0 } = error as { status?: number };
    throw isRefusal(status)
      ? new ListingRefused(401, `Google refuses the key of ${email}: ${messageOf(error)}`)
      : error;
  });
  if (!token) throw new Error('Google returned no access token');
  tokens.set(key, token);
  return token;
}

function isRsaKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === 'rsa';
  } catch (error) {
    rethrowBug(error);
    return false;
  }
}
