import type { Cloud } from './cloud.ts';
import { GoogleError } from './google.ts';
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

export async function listGcsPage(
  cloud: Cloud,
  { key }: GcsAccess,
  { bucket, prefix, token }: PageRequest,
): Promise<ObjectPage> {
  if (key) throw new ListingRefused(400, 'a service account key cannot be used yet');
  const query = new URLSearchParams({
    prefix,
    fields: 'items(name,size),nextPageToken',
    ...(token && { pageToken: token }),
  });
  const request = { service: 'storage', path: `/storage/v1/b/${encodeURIComponent(bucket)}/o?${query.toString()}` };
  try {
    const { items = [], nextPageToken } = await cloud.google<Listing>(request);
    return { objects: items.map(({ name, size }) => ({ key: name, bytes: Number(size) })), nextToken: nextPageToken };
  } catch (error) {
    throw error instanceof GoogleError && isRefusal(error.status)
      ? new ListingRefused(error.status, error.message)
      : error;
  }
}
