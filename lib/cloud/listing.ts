/** One page of a bucket's objects. */
export interface ObjectPage {
  objects: { key: string; bytes: number }[];
  /** Absent on the last page. */
  nextToken?: string;
  /** Where the bucket turned out to be. */
  region?: string;
}

export interface PageRequest {
  bucket: string;
  prefix: string;
  token?: string;
}

export interface FileRequest {
  bucket: string;
  key: string;
  /** A larger file is refused unread. */
  maxBytes: number;
}

export interface SmallFile {
  text: string;
  /** Epoch milliseconds. */
  modifiedAt?: number;
}

export const tooLarge = ({ maxBytes }: FileRequest): ListingRefused =>
  new ListingRefused(413, `it is larger than ${maxBytes} bytes`);

/** The store answered, and asking again will not change its answer. */
export class ListingRefused extends Error {
  override name = 'ListingRefused';
  readonly kind: 'missing' | 'denied' | 'invalid';

  constructor(status: number, message: string) {
    super(message);
    this.kind = status === 404 ? 'missing' : status === 401 || status === 403 ? 'denied' : 'invalid';
  }
}

/** Whether an HTTP status says "no", and not "not now". */
export const isRefusal = (status: number): boolean =>
  status >= 300 && status < 500 && ![408, 409, 429].includes(status);

/** The HTTP status behind an AWS SDK's error; 0 if there was no reply or the reply only asks for patience. */
export function awsStatusOf(error: unknown): number {
  const { name = '', $metadata } = error as { name?: string; $metadata?: { httpStatusCode?: number } };
  return /Throttl|RequestTime|ExpiredToken/.test(name) ? 0 : ($metadata?.httpStatusCode ?? 0);
}
