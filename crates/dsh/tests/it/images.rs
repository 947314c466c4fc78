//! `read_image` and `--image`.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat};
use serde_json::json;
use testkit::{Model, Reply, Request, Wire, bash, tool};

use crate::{assert_has, project};

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    DynamicImage::new_rgb8(width, height).write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

pub(crate) fn png(width: u32, height: u32) -> Vec<u8> {
    picture(width, height, ImageFormat::Png)
}

fn look(path: &str) -> Reply {
    tool("read_image", json!({ "file_path": path }))
}

/// The size of each image that the model was sent.
fn sizes(request: &Request) -> Vec<(u32, u32)> {
    let decode = |data| image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap();
    request.images().into_iter().map(decode).map(|image| (image.width(), image.height())).collect()
}

#[test]
fn images_reach_the_model_on_every_wire_and_survive_a_resume() {
    for wire in Wire::ALL {
        let (project, model) = (
            project(),
            Model::scripted([Reply::together([look("wide.png"), look("a.gif"), bash("true")])]),
        );
        project.write("wide.png", png(9000, 18)).write("a.gif", picture(3, 3, ImageFormat::Gif));
        project
            .write("a.webp", picture(2, 2, ImageFormat::WebP))
            .write("misnamed.png", picture(5, 4, ImageFormat::Jpeg));
        project
            .patch(&model.patch(wire))
            .run(&model, &["--image", "a.webp", "--image", "misnamed.png", "go"])
            .succeeds();
        std::fs::remove_file(project.work.join("wide.png")).unwrap();
        project.run(&model, &["--continue", "again"]).succeeds();

        let requests = model.requests();
        assert_eq!(sizes(&requests[2]), [(2, 2), (5, 4), (2000, 4), (3, 3)], "{wire:?}");
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
        assert_has(&requests[2].results()[0], "image/png image, 2000x4 px");
        assert_has(&requests[0].raw, "image/jpeg");
        assert!(!project.read(project.log_file()).contains(requests[0].images()[0]));
    }
}

#[test]
fn an_image_is_stored_once_by_its_hash_and_a_damaged_one_is_not_sent() {
    let (project, model) = (project(), Model::scripted([look("a.png"), look("b.png")]));
    project.write("a.png", png(1, 1)).write("b.png", png(1, 1)).run(&model, &["go"]).succeeds();
    let stored: Vec<_> =
        std::fs::read_dir(project.home.join("attachments")).unwrap().flatten().collect();
    let id =
        &project.logged("tool/result")[1]["message"]["content"][1]["attachment"]["attachmentId"];
    assert_eq!(
        (stored.len(), id),
        (1, &json!(format!("sha256:{}", stored[0].file_name().display())))
    );
    project.write(stored[0].path(), png(2, 2)).run(&model, &["--continue", "again"]).succeeds();
    assert!(
        sizes(&model.last()).is_empty() && model.last().results()[0].contains("no longer stored")
    );
}

#[test]
fn what_is_no_sound_image_is_refused_up_front() {
    let mut vast = picture(1, 1, ImageFormat::Gif);
    vast[6..10].fill(0xff);
    let cases = [
        ("cut.png", png(64, 64)[..60].to_vec(), "it is damaged"),
        ("text.png", "<svg/>".into(), "not a PNG, JPEG, WebP or GIF"),
        ("empty.png", Vec::new(), "not a PNG"),
        ("vast.gif", vast, "too many pixels"),
        ("heavy.png", [png(1, 1), vec![0; 20 << 20]].concat(), "over 20971520 bytes"),
    ];
    let (project, model) = (project(), Model::scripted(cases.iter().map(|(name, ..)| look(name))));
    for (name, bytes, words) in &cases {
        project.write(name, bytes).run(&model, &["--image", name, "go"]).fails_with(words);
    }
    project
        .run(&model, &["--image", "absent.png", "go"])
        .fails_with("dsh: USAGE: absent.png: No such file");
    assert!(model.requests().is_empty());
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert_eq!((results.len(), sizes(&model.last())), (cases.len(), vec![]));
    results.iter().zip(cases).for_each(|(result, (_, _, words))| assert_has(result, words));
}

#[test]
fn an_image_that_the_provider_refuses_becomes_a_placeholder_and_the_session_goes_on() {
    let refuse = |status| Reply::error(status, "Could not process image");
    let (project, model) = (
        project(),
        Model::scripted([look("b.png"), refuse(400), bash("true"), refuse(500), refuse(400)]),
    );
    project.write("a.png", png(1, 1)).write("b.png", png(2, 2));
    let outcome = project
        .run(&model, &["--json", "--image", "a.png", "go"])
        .fails_with("dsh: INVALID_REQUEST: Could not process");
    assert_has(&outcome.stderr, "the model goes on without it");
    assert_eq!(outcome.events().iter().filter(|event| event["type"] == "tool_result").count(), 2);
    assert_eq!(project.run(&model, &["--continue", "again"]).succeeds().stdout, "DONE\n");
    let counts: Vec<_> = model.requests().iter().map(|request| request.images().len()).collect();
    assert_eq!(counts, [1, 2, 1, 1, 0, 1], "the second mask has not helped, and is taken back");
    assert_has(&model.last().results()[0], "[image left out: the provider refused it]");
}

#[test]
fn a_model_that_takes_no_images_gets_a_line_and_the_flag_is_refused() {
    let (project, model) = (project(), Model::scripted([look("a.png")]));
    project.write("a.png", png(1, 1)).run(&model, &["--model", "deepseek-v4-pro", "go"]).succeeds();
    assert!(
        sizes(&model.last()).is_empty() && model.last().results()[0].contains("takes no images")
    );
    project
        .run(&model, &["--continue", "--image", "a.png", "go"])
        .fails_with("deepseek-v4-pro takes no images");
    project.run(&model, &["--continue", "--model", "deepseek-flash", "go"]).succeeds();
    assert_eq!(sizes(&model.last()), [(1, 1)]);
}
