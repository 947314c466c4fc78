//! Files and search.

use std::path::Path;

use kernel::CancellationToken;
use seam_fs::{FileKind, FsError, Glob, Grep, Stat, Version};
use seam_process::Exit;
use tokio::io::AsyncReadExt;

use crate::World;

impl World {
    pub(crate) async fn put(
        &self,
        path: impl AsRef<Path>,
        content: &[u8],
        base: Option<Version>,
    ) -> Result<Stat, FsError> {
        self.fs.write(&self.workspace.join(path), content.into(), base, &self.within()).await
    }

    pub(crate) async fn get(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, FsError> {
        let mut file = self.fs.open(&self.workspace.join(path), &self.within()).await?;
        let mut content = Vec::new();
        file.reader.read_to_end(&mut content).await.unwrap();
        Ok(content)
    }

    pub(crate) async fn writes_need_the_current_version(&self) {
        let first = self.put("new/folder/a", b"one", None).await.unwrap();
        assert_eq!(self.fs.stat(&self.workspace.join("new/folder/a")).await.unwrap(), first);
        assert!(matches!(self.put("new/folder/a", b"x", None).await, Err(FsError::Changed(_))));
        self.put("new/folder/a", b"second", Some(first.version.clone())).await.unwrap();
        let stale = self.put("new/folder/a", b"x", Some(first.version)).await;
        assert!(matches!(stale, Err(FsError::Changed(_))));
        assert_eq!(self.sh("cat new/folder/a").await.stdout, b"second");
    }

    pub(crate) async fn bytes_survive_at_any_size(&self) {
        for size in [0, 1, 256 * 1024, 700_001] {
            let content: Vec<_> = (0..size).map(|at: usize| (at % 253) as u8).collect();
            self.put(format!("size 中{size}"), &content, None).await.unwrap();
            assert!(self.get(format!("size 中{size}")).await.unwrap() == content, "{size} bytes");
        }
    }

    pub(crate) async fn errors_keep_their_kind(&self) {
        assert_eq!(
            self.sh("mkfifo pipe; mkdir folder; ln -s folder link").await.exit,
            Exit::Code(0)
        );
        assert!(matches!(self.get("missing").await, Err(FsError::NotFound(_))));
        assert!(matches!(self.get("folder").await, Err(FsError::IsFolder(_))));
        assert!(matches!(self.get("pipe").await, Err(FsError::Special(_))));
        let linked = self.fs.stat(&self.workspace.join("link")).await.unwrap();
        assert!(linked.kind == FileKind::Folder && linked.real_path.ends_with("folder"));
    }

    pub(crate) async fn search_finds_and_bounds(&self) {
        for (name, text) in
            [(".gitignore", "c.rs"), ("a.rs", "x\nneedle"), ("b.rs", ""), ("c.rs", "needle")]
        {
            self.put(format!("tree/{name}"), text.as_bytes(), None).await.unwrap();
        }
        let (root, cancel) = (self.workspace.join("tree"), CancellationToken::new());
        let glob = |limit| Glob {
            root: root.clone(),
            pattern: "*.rs".into(),
            limit,
            within: self.within(),
        };
        for (limit, expected) in [(9, (2, false)), (1, (1, true))] {
            let found = self.search.glob(glob(limit), cancel.clone()).await.unwrap();
            assert_eq!((found.items.len(), found.more), expected);
        }
        let grep = |pattern: &str| Grep {
            root: root.clone(),
            pattern: pattern.into(),
            include: None,
            options: Default::default(),
            limit: 9,
            max_line_bytes: 99,
            within: self.within(),
        };
        let found = self.search.grep(grep("ne+dle"), cancel.clone()).await.unwrap();
        let places: Vec<_> = found.items.into_iter().map(|it| (it.path, it.line_number)).collect();
        assert_eq!(places, [(root.join("a.rs"), 2)]);
        assert!(matches!(self.search.grep(grep("("), cancel).await, Err(FsError::Pattern(_))));

        let (old, new, within) = (root.join("a.rs"), root.join("moved/a.rs"), self.within());
        self.fs.relocate(&old, Some(&new), &within).await.unwrap();
        assert_eq!(self.fs.list(&root.join("moved"), 9, &within).await.unwrap().names, ["a.rs"]);
        self.fs.relocate(&new, None, &within).await.unwrap();
        for gone in [old, new] {
            assert!(matches!(self.fs.stat(&gone).await, Err(FsError::NotFound(_))));
        }
    }
}
