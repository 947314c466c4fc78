//! From a folder or a URL to a store of objects.

use std::path::PathBuf;
use std::sync::Arc;

use kernel::Fault;
use launch::Launch;
use object_store::ObjectStore;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;

/// The folder that `url` names, unless it is a URL.
pub fn folder_of(url: &str, launch: &Launch) -> Option<PathBuf> {
    (!url.contains("://")).then(|| launch.path(url.as_ref()))
}

/// The objects in a folder, which is made if it is missing, or below `s3://BUCKET/PREFIX`.
pub fn connect(url: &str, launch: &Launch) -> Result<Arc<dyn ObjectStore>, Fault> {
    if let Some(folder) = folder_of(url, launch) {
        std::fs::create_dir_all(&folder)
            .map_err(|error| format!("{}: {error}", folder.display()))?;
        let files = LocalFileSystem::new_with_prefix(folder)?;
        return Ok(Arc::new(files.with_fsync(true).with_automatic_cleanup(true)));
    }
    let rest = url.strip_prefix("s3://").ok_or("a store is a folder, or s3://BUCKET/PREFIX")?;
    let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    if bucket.is_empty() || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    {
        return Err(format!("`{bucket}` is not the name of a bucket").into());
    }
    // Without keys, the library would ask whatever answers at the cloud's metadata address.
    let key = |name| launch.var(name).ok_or_else(|| format!("set {name}, for the store {url}"));
    // The library gives a whole request 30 s, in which no large workspace is sent.
    let patient =
        object_store::ClientOptions::new().with_timeout(std::time::Duration::from_secs(3600));
    let mut s3 = AmazonS3Builder::new()
        .with_client_options(patient)
        .with_bucket_name(bucket)
        .with_access_key_id(key("AWS_ACCESS_KEY_ID")?.trim())
        .with_secret_access_key(key("AWS_SECRET_ACCESS_KEY")?.trim())
        .with_region(launch.var("AWS_REGION").unwrap_or("us-east-1").trim());
    if let Some(token) = launch.var("AWS_SESSION_TOKEN") {
        s3 = s3.with_token(token.trim());
    }
    if let Some(endpoint) = launch.var("AWS_ENDPOINT_URL").map(str::trim) {
        let url = url::Url::parse(endpoint).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.ok_or("AWS_ENDPOINT_URL must be a URL, such as https://s3.example.com")?;
        s3 = s3.with_endpoint(url.as_str()).with_allow_http(url.scheme() == "http");
    }
    // An error only means that a provider is installed already.
    #[expect(deprecated, reason = "the other provider builds a large C library")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Ok(Arc::new(PrefixStore::new(s3.build()?, Path::parse(prefix)?)))
}
