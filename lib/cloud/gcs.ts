import type { Cloud } from './cloud.ts';
import { callGoogleWith, GoogleError } from './google.ts';
import { isRefusal, ListingRefused, type ObjectPage, type PageRequest } from './listing.ts';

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

export async function listGcsPage(
  cloud: Cloud,
  { key, endpoint }: GcsAccess,
  { bucket, prefix, token }: PageRequest,
): Promise<ObjectPage> {
  const query = new URLSearchParams({
    prefix,
    fields: 'items(name,size),nextPageToken',
    ...(token && { pageToken: token }),
  });
  const request = { service: 'storage', path: `/storage/v1/b/${encodeURIComponent(bucket)}/o?${query.toString()}` };
  try {
    const { items = [], nextPageToken } = key
      ? await callGoogleWith<Listing>(await selfSignedToken(key), request, endpoint && new URL(endpoint).origin)
      : await cloud.google<Listing>(request);
    return { objects: items.map(({ name, size }) => ({ key: name, bytes: Number(size) })), nextToken: nextPageToken };
  } catch (error) {
    throw error instanceof GoogleError && isRefusal(error.status)
      ? new ListingRefused(error.status, error.message)
      : error;
  }
}

/** Needs no exchange, so no address inside the key is ever dialled. */
async function selfSignedToken({ client_email, private_key, private_key_id }: ServiceAccountKey): Promise<string> {
  const { JWTAccess } = await import('google-auth-library');
  try {
    const headers = new JWTAccess(client_email, private_key, private_key_id).getRequestHeaders('', {}, READ_ONLY);
    return headers.get('authorization')?.replace('Bearer ', '') ?? '';
  } catch {
    throw new ListingRefused(401, `the private key of ${client_email} cannot sign`);
  }
}
