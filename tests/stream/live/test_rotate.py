"""Sources that lie on their side."""

import cv2
import numpy as np
from live_service import Service

from fexpr_stream.sources.demo import demo_frame


def test_each_source_is_turned_by_its_own_setting(tmp_path):
    settings = "loop = true\nfps = 5\n"
    for degrees in (0, 90, 180, 270):
        lying = np.rot90(demo_frame(0, (1280, 960)), degrees // 90)
        cv2.imwrite(str(tmp_path / f"{degrees}.jpg"), lying)
        size = f"{lying.shape[1] // 2}x{lying.shape[0] // 2}"
        settings += f"[[source]]\nfile = '{degrees}.jpg'\nrotate = {degrees}\nsize = '{size}'\n"
    (tmp_path / "service.toml").write_text(settings)
    with Service("--config", tmp_path / "service.toml") as service:
        upright, *turned = (service.receive(f"faces/{degrees}/") for degrees in (0, 90, 180, 270))
    expected = sorted(face["landmarks"] for face in upright["faces"])
    for record in turned:
        assert (record["width"], record["height"], len(record["faces"])) == (640, 480, 2)
        assert np.allclose(sorted(face["landmarks"] for face in record["faces"]), expected, atol=8)


def test_the_log_and_the_status_name_the_setting_that_would_find_the_faces(tmp_path):
    cv2.imwrite(str(tmp_path / "lying.jpg"), np.rot90(demo_frame(0)))
    cv2.imwrite(str(tmp_path / "far.jpg"), demo_frame(0))
    sources = "[[source]]\nfile = 'lying.jpg'\nrotate = 180\n[[source]]\nfile = 'far.jpg'\nmin_face = 400\n"
    (tmp_path / "service.toml").write_text(f"loop = true\nfps = 10\n{sources}")
    with Service("--config", tmp_path / "service.toml") as service:
        service.says("lying: its faces are not upright; try --rotate 90")
        service.receive("status", lambda status: "try --min-face" in status["sources"].get("far", {}).get("detail", ""))
        assert service.stderr().count("try --rotate") == 1
