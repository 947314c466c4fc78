//! A large workspace, over a link that is slower than the S3 client's own timeout allows.

use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use testkit::{Model, bash};

use crate::cluster::Cluster;

/// Relays to `target`, and passes on less than 2 MiB in a second.
fn slow_link(target: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(&target).unwrap();
            let (mut from, mut to) = (far.try_clone().unwrap(), near.try_clone().unwrap());
            std::thread::spawn(move || io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                while io::copy(&mut (&near).take(1 << 20), &mut &far).is_ok_and(|bytes| bytes > 0) {
                    std::thread::sleep(Duration::from_millis(600));
                }
            });
        }
    });
    url
}

#[test]
fn a_large_upload_outlasts_a_slow_link() {
    let cluster = Cluster::start().with_s3();
    let mut data = Vec::new();
    std::fs::File::open("/dev/urandom").unwrap().take(64 << 20).read_to_end(&mut data).unwrap();
    cluster.project.write("data", data);
    let endpoint = &cluster.variables.iter().find(|it| it.0 == "AWS_ENDPOINT_URL").unwrap().1;
    let link = slow_link(endpoint.trim_start_matches("http://").into());
    let mut submit = cluster.command(&["submit", "measure", "--name", "large"]);
    testkit::Outcome::of(submit.env("AWS_ENDPOINT_URL", link)).succeeds();

    let model = Model::scripted([bash("wc -c < data")]);
    let _worker = cluster.worker("a", 1, &model);
    cluster.run("results large --wait --out ../out").succeeds();
    assert_eq!(model.last().results(), ["67108864\n"]);
}
