"""A writer for the plain table, for JSON, and for each format in trackers.toml.

Their headings and units are spelt out here, and never taken from the code under test.
"""

import json

from tests.datasets.own_data.round_trip.exports import (
    Export,
    any_frame,
    chance,
    samples,
    save,
    screen_frame,
    with_eyes,
)
from tests.datasets.own_data.round_trip.studies import SCREEN, SHAPES, STEP, simulate

UNITS = {"s": 1e-3, "ms": 1, "us": 1000}


def plain(random):
    study = simulate(random, repeats=True, cross=chance(random, 0.3), gaps=True)
    export = Export(study)
    coordinates, has_eyes = any_frame(random, export), chance(random)
    eyes, by_trial = with_eyes(random, study)
    clock = random.choice(["trial", "trial", "recording", None])
    index = random.choice([None, None, "from 1", "from 0", "recording", "blocks"])
    order = random.choice(["recorded", "recorded", "by image", "shuffled"])
    order = order if clock or index else "recorded"
    has_durations, unit = chance(random, 0.7), random.choice([*UNITS])
    onset = f"onset [{unit}]" if chance(random) else "onset"
    export.lacks = {*([] if clock else ["onset"]), *([] if has_durations else ["duration"])}
    export.from_first_fixation = clock == "recording"
    export.starts = clock == "trial" and index is None
    if clock == "recording":
        export.state_or_not(random, clock="recording")
    if onset == "onset" and unit != "ms":
        export.state_or_not(random, onset_unit=unit)
    rows, counts = [], {}
    for trial in study.trials:
        own = [("R", number, one) for number, one in enumerate(trial.fixations, 1)]
        own = by_trial[id(trial)] if has_eyes else own
        best = max("LR", key=[row[0] for row in own].count)
        for eye, number, one in [*((best, 0, c) for c in trial.carried * export.starts), *own]:
            counter = trial.subject, index == "blocks" and trial.number > 3
            counts[counter] = counts.get(counter, 0) + 1
            x, y = coordinates(trial, one)
            cells = {"image": trial.image, "subject": trial.subject, "x": x, "y": y}
            cells |= {"eye": eye} if has_eyes else {}
            if index:
                cells["index"] = {"from 1": number, "from 0": number - 1}.get(
                    index, counts[counter]
                )
            if clock:
                cells[onset] = (one.onset + trial.start * (clock == "recording")) * UNITS[unit]
            rows.append((trial, cells | ({"duration": one.duration} if has_durations else {})))
    # Without a column that begins again, nothing parts two viewings whose rows are adjacent.
    begins_again = index in ("from 1", "from 0") or (
        clock == "trial" and has_durations and not index
    )
    adjacent = study.back_to_back or (study.repeats and order != "recorded")
    stated = chance(random, 0.3) or (adjacent and not begins_again)
    rows = [(t, cells | {"trial" if stated else "Trial_Nr": t.number}) for t, cells in rows]
    unsure = study.repeats and (order == "shuffled" or (has_eyes and eyes == "changing"))
    if not stated and (unsure or (order == "shuffled" and not (has_durations or index))):
        export.missing["columns.trial"] = "Trial_Nr"
    if order == "shuffled":
        random.shuffle(rows)
    elif order == "by image":
        rows.sort(key=lambda row: row[0].image)
    layout = save(random, export, rows, subject="subject", image="image")
    if index == "blocks" and (order != "recorded" or layout == "trial"):
        export.state_or_not(random, index_counts="recording")
    return export


def plain_samples(random):
    study = simulate(random, repeats=True, cross=False, gaps=False)
    export, rows = Export(study), []
    coordinates, every, saccades = any_frame(random, export), random.randint(1, 4), chance(random)
    for subject in study.subjects:
        for trial, time, _, one, _ in samples(study, subject):
            if (one and (time - trial.start - one.onset) % (every * STEP) == 0) or (
                saccades and not one
            ):
                x, y = coordinates(trial, one) if one else (None, None)
                cells = {"image": trial.image, "subject": subject, "trial": trial.number}
                cells |= {"x": x, "y": y, "onset": time - trial.start}
                rows.append((trial, cells | {"duration": one and one.duration}))
    if every == 4:  # A short fixation then has one sample, as it would in a table of fixations.
        export.state_or_not(random, rows="samples")
    save(random, export, rows, subject="subject", image="image")
    return export


def scanpaths_in_json(random):
    study = simulate(random, repeats=True, cross=False, gaps=True)
    export, keyed = Export(study, lacks={"onset"}), random.choice([None, "image", "both"])
    coordinates, files = any_frame(random, export), {}
    for trial in study.trials:
        x, y = zip(*(coordinates(trial, one) for one in trial.fixations), strict=True)
        record = {"X": x, "Y": y, "T": [one.duration for one in trial.fixations]}
        if keyed == "both":
            on_image = files.setdefault("fixations.json", {}).setdefault(trial.image, {})
            on_image.setdefault(trial.subject, []).append(record)
        elif keyed:
            own = files.setdefault(f"fixations/{trial.subject}.json", {})
            name = f"{trial.image}.png"
            own[name] = [*own.get(name, []), record] if study.repeats else record
        else:
            record |= {"name": f"{trial.image}.png", "subject": trial.subject}
            files.setdefault("fixations.json", []).append(record)
    export.files = {name: json.dumps(content) for name, content in files.items()}
    return export


def data_viewer(random):
    study = simulate(random, repeats=True, cross=False, gaps=True)
    export, rows = Export(study), []
    on_screen, (_, by_trial) = screen_frame(export), with_eyes(random, study)
    for trial in study.trials:
        for eye, index, one in by_trial[id(trial)]:
            x, y = (value or "." for value in on_screen(trial, one))
            cells = {"RECORDING_SESSION_LABEL": trial.subject, "TRIAL_INDEX": trial.number}
            cells |= {"EYE_USED": eye, "picture": f"{trial.image}.png", "CURRENT_FIX_INDEX": index}
            cells |= {"CURRENT_FIX_START": one.onset, "CURRENT_FIX_DURATION": one.duration}
            rows.append((trial, cells | {"CURRENT_FIX_X": x, "CURRENT_FIX_Y": y}))
    if chance(random):
        random.shuffle(rows)
    save(random, export, rows, subject="RECORDING_SESSION_LABEL", image="picture")
    return export


def eyelink_asc(random):
    study = simulate(random, repeats=True, cross=True, gaps=True)
    (_, by_trial), by_message = with_eyes(random, study), chance(random, 0.7)
    export = Export(study, starts=by_message)
    if not by_message:
        export.stated["y_axis"] = "down"
        export.state_or_not(random, placement=study.placement)
    for subject in study.subjects:
        lines = [
            "** TYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED",
            "MSG\t10 DISPLAY_COORDS 0 0 159 95",
        ]
        for trial in study.of(subject):
            start, (left, top, width, height) = trial.start, study.box(trial.image)
            began, delay = start - 400 * by_message, random.choice([0, 12])
            where = random.choice([f"TOP_LEFT {{}} {left} {top}", "CENTER {} 80 48"])
            where += "" if study.placement == "centered" else f" {width} {height}"
            where = "FILL {}" if study.placement == "stretched" else where
            lines += [f"MSG\t{began - 5} TRIALID {trial.number}", f"START\t{began} \tLEFT\tEVENTS"]
            if by_message:
                load = "!V IMGLOAD " + where.format(f"..\\my images\\{trial.image}.png")
                lines.append(f"MSG\t{start + delay} {delay or ''} {load}")
            own = by_trial[id(trial)]
            before = [(e, 0, one) for one in trial.before * by_message for e in {r[0] for r in own}]
            for eye, _, one in [*sorted(before, key=lambda row: row[0]), *own]:
                x, y = (value or "." for value in study.on_screen(trial, one))
                first, last = start + one.onset, start + one.onset + one.duration - 1
                lines += [f"SFIX {eye}   {first}", f"{first}\t  80.0\t  48.0\t  900.0\t..."]
                lines.append(f"EFIX {eye}   {first}\t{last}\t{one.duration}\t  {x}\t  {y}\t    900")
            lines.append(f"END\t{start + trial.end} \tEVENTS\tRES\t  12.00\t  12.00")
            lines.append(f"MSG\t{start + trial.end} !V TRIAL_VAR picture {trial.image}.png")
            lines.append(f"MSG\t{start + trial.end} !V TRIAL_VAR duration 3000")
        export.files[f"fixations/{subject}.asc"] = "\n".join(lines) + "\n"
    return export


def _with_slides(random, gaps=True):
    """A study for an export of samples, which shows two viewings only if a slide parts them."""
    while True:
        study = simulate(random, repeats=True, cross=True, gaps=gaps)
        if study.trials[0].before or not study.back_to_back:
            return study


def _pro_lab_time(random):
    """The heading, and how many of its units there are in a millisecond."""
    unit, size = random.choice([(" [ms]", 1), (" [μs]", 1000), ("", 1), ("", 1000)])
    return f"Recording timestamp{unit}", size


def tobii_pro_lab(random):
    study = _with_slides(random)
    export, rows = Export(study, starts=True), []
    (time_heading, size), new = _pro_lab_time(random), chance(random)
    has = random.choice(
        [{"screen"}, {"norm"}, {"screen", "norm"}, {"screen", "box"}, {"norm", "box"}]
    )
    if has == {"screen"} or chance(random):
        screen_frame(export)
    dacs, norm = (" [DACS px]", " [MCS norm]") if new else ("", " (MCSnorm)")
    cross = study.back_to_back or chance(random)
    for subject in study.subjects:
        for trial, time, slide, one, number in samples(study, subject, cross=cross):
            cells = {
                time_heading: time * size,
                "Sensor": "Eye Tracker",
                "Participant name": subject,
            }
            cells |= {"Recording name": f"Recording {subject}", "Presented Media name": slide}
            cells |= {"Eye movement type": "Fixation" if one else "Saccade"}
            cells |= {
                "Gaze event duration": one and one.duration,
                "Eye movement type index": number,
            }
            shares = study.shares(trial, one) if one else (None, None)
            if None in shares or not all(0 <= share <= 1 for share in shares):
                shares = None, None  # Pro Lab leaves them empty off the image.
            places = (
                {dacs: study.on_screen(trial, one) if one else shares} if "screen" in has else {}
            )
            for unit, place in (places | ({norm: shares} if "norm" in has else {})).items():
                cells |= {f"Fixation point {a}{unit}": v for a, v in zip("XY", place, strict=True)}
            if "box" in has:
                names = [f"position {axis} {dacs or '(DACSpx)'}" for axis in "XY"] + [
                    "width",
                    "height",
                ]
                box = zip(names, study.box(trial.image), strict=True)
                cells |= {f"Presented Media {name}": value for name, value in box}
            rows.append((trial, cells))
            if slide != "cross.png" and chance(random, 0.02):
                rows.append((trial, cells | {"Sensor": "Mouse", "Presented Media name": None}))
    if chance(random, 0.2):
        random.shuffle(rows)
    elif chance(random, 0.2):
        rows.sort(key=lambda row: row[1]["Presented Media name"] or "")
    save(random, export, rows, subject="Participant name", image="Presented Media name")
    return export


def tobii_snapshots(random):
    study = simulate(random, repeats=False, cross=False, gaps=False)
    export, rows = Export(study, stated={"units": "pixels"}), []
    time_heading, size = _pro_lab_time(random)
    unit = random.choice(["", " [MCS px]"])
    for subject in study.subjects:
        for trial, time, _, one, number in samples(study, subject):
            kind = "Fixation" if one else "Saccade"
            cells = {time_heading: time * size, "Participant name": subject}
            for image in SHAPES:
                mapped = image == trial.image
                cells[f"Mapped eye movement type [{image}]"] = kind if mapped else None
                cells[f"Mapped eye movement type index [{image}]"] = number if mapped else None
                cells[f"Mapped fixation X{unit} [{image}]"] = one.x if mapped and one else None
                cells[f"Mapped fixation Y{unit} [{image}]"] = one.y if mapped and one else None
            cells |= {"Eye movement type": kind, "Gaze event duration": one and one.duration}
            cells |= {"Eye movement type index": number}
            rows.append((trial, cells | {"Fixation point X": 20 + number, "Fixation point Y": 9}))
    save(random, export, rows, subject="Participant name", by_trial=False)
    return export


def tobii_studio(random):
    study = _with_slides(random)
    export, rows, sized = Export(study, starts=True), [], chance(random)
    export.stated = {} if sized else {"units": "pixels"}
    if chance(random):
        screen_frame(export)
    for subject in study.subjects:
        for trial, time, slide, one, number in samples(study, subject):
            left, top, width, height = box = study.box(trial.image)
            x, y = (one.x, one.y) if one else (None, None)
            if sized and x is not None:
                x, y = (a * b for a, b in zip(study.shares(trial, one), box[2:], strict=True))
            cells = {"ParticipantName": subject, "MediaName": slide, "RecordingTimestamp": time}
            if sized:
                cells |= {"MediaPosX (ADCSpx)": left, "MediaPosY (ADCSpx)": top}
                cells |= {"MediaWidth": width, "MediaHeight": height}
            cells |= {"FixationIndex": one and number, "GazeEventDuration": one and one.duration}
            cells |= {"GazeEventType": "Fixation" if one else "Saccade"}
            rows.append((trial, cells | {"FixationPointX (MCSpx)": x, "FixationPointY (MCSpx)": y}))
    save(random, export, rows, subject="ParticipantName", image="MediaName")
    return export


def tobii_studio_2(random):
    study = _with_slides(random, gaps=False)
    export, rows = Export(study, stated={"units": "pixels"}, from_first_fixation=True), []
    for subject in study.subjects:
        number = 0
        for trial in study.of(subject):
            for one in [*trial.before, *trial.fixations]:
                number += 1
                cells = {"FixationIndex": number, "Timestamp": trial.start + one.onset}
                cells |= {"FixationDuration": one.duration}
                cells |= {"MappedFixationPointX": one.x, "MappedFixationPointY": one.y}
                slide = "cross.png" if one.onset < 0 else f"{trial.image}.png"
                rows.append((trial, cells | {"StimuliName": slide}))

    def titles(trial):
        return f"Data properties:\n\nSubject: {trial.subject}\nCoordinate unit: Pixels\n\n"

    save(random, export, rows, image="StimuliName", titles=titles)
    return export


def smi_statistics(random):
    study = simulate(random, repeats=True, cross=False, gaps=True)
    export, rows = Export(study), []
    on_screen, (_, by_trial) = screen_frame(export), with_eyes(random, study)
    for trial in study.trials:
        for eye, _, one in by_trial[id(trial)]:
            for kind, (x, y) in (("Fixation", on_screen(trial, one)), ("Saccade", (None, None))):
                cells = {"Trial": f"Trial{trial.number:03}", "Stimulus": f"{trial.image}.png"}
                cells |= {"Participant": trial.subject, "Category": kind, "Eye L/R": eye}
                cells |= {"Event Start Trial Time [ms]": one.onset}
                cells |= {"Event Duration [ms]": one.duration}
                cells |= {
                    "Fixation Position X [px]": x or "-",
                    "Fixation Position Y [px]": y or "-",
                }
                rows.append((trial, cells))
    if chance(random):
        random.shuffle(rows)
    save(random, export, rows, subject="Participant", image="Stimulus")
    return export


def smi_events(random):
    study = simulate(random, repeats=True, cross=False, gaps=False)
    export = Export(study, from_first_fixation=True)
    on_screen, (_, by_trial) = screen_frame(export), with_eyes(random, study)
    for trial in study.trials:
        lines = [f"[BeGaze]\nSubject:\t{trial.subject}\nStimulus:\t{trial.image}.png\n"]
        lines += ["Table Header for Fixations:"]
        lines += ["Event Type,Trial,Number,Start,End,Duration,Location X,Location Y,Image\n"]
        lines += ["Table Header for Blinks:", "Event Type,Trial,Number,Start,End,Duration\n"]
        for eye, index, one in by_trial[id(trial)]:
            start, duration = 1000 * (trial.start + one.onset), 1000 * one.duration
            times = f"{trial.number},{index},{start},{start + duration},{duration}"
            lines += ["Fixation {},{},{},{},-".format(eye, times, *on_screen(trial, one))]
            lines += [f"Blink {eye},{times}"]
        name = f"fixations/run {len(export.files)} Events.txt"
        export.files[name] = "\n".join(lines).replace(",", random.choice(",\t")) + "\n"
    return export


def gazepoint(random):
    per_slide, all_gaze = chance(random), chance(random)
    study = simulate(random, repeats=True, cross=False, gaps=False) if per_slide else None
    study = study or _with_slides(random, gaps=False)
    export, rows = Export(study, stated={"y_axis": "down"}, from_first_fixation=not per_slide), []
    export.state_or_not(random, screen=[*SCREEN], placement=study.placement)
    export.missing["units"] = "fractions"
    if not per_slide:
        export.state_or_not(random, clock="recording")
    for subject in study.subjects:
        for trial, time, slide, one, number in samples(study, subject):
            so_far = one and time + STEP - trial.start - one.onset
            if all_gaze or (one and so_far == one.duration):
                x, y = study.on_screen(trial, one) if one else (0, 0)
                onset = one.onset + trial.start * (not per_slide) if one else 0
                slide = slide if all_gaze or onset >= trial.start * (not per_slide) else "cross.png"
                cells = {"MEDIA_NAME": slide, "FPOGX": x / SCREEN[0], "FPOGY": y / SCREEN[1]}
                cells |= {"FPOGS": onset / 1000, "FPOGD": (so_far or 0) / 1000}
                rows.append((trial, cells | {"FPOGID": number, "FPOGV": int(bool(one))}))
    export.starts = all_gaze
    # Only the slide before shows that a fixation began on it.
    save(random, export, rows, image="MEDIA_NAME", by_trial=not study.trials[0].before)
    return export


def _pupil_player(random, scaled):
    study = simulate(random, repeats=True, cross=False, gaps=False)
    export, rows = Export(study, stated={"placement": "centered"}, from_first_fixation=True), []
    for trial in study.trials:
        for number, one in enumerate(trial.fixations, 100 * trial.number):
            height, width = SHAPES[trial.image]
            for drift in random.choice([[0], [-0.5, 0.5], [-0.25, -0.25, 0.5]]):
                x, y = one.x + drift, height - one.y
                cells = {"fixation_id": number, "start_timestamp": (trial.start + one.onset) / 1000}
                cells |= {"duration": one.duration}
                cells |= {} if scaled else {"norm_pos_x": x / width, "norm_pos_y": y / height}
                rows.append((trial, cells | {"x_scaled": x, "y_scaled": y, "on_surf": True}))
    save(random, export, rows)
    return export


def _pupil_cloud(random, in_pixels):
    study = simulate(random, repeats=True, cross=False, gaps=True)
    export, rows = Export(study, from_first_fixation=True), []
    export.stated = (
        {"units": "pixels"} if in_pixels else {"placement": "centered", "y_axis": "down"}
    )
    for trial in study.trials:
        for one in trial.fixations:
            cells = {"section id": f"section {trial.number}", "recording id": trial.subject}
            cells |= {"fixation id": len(rows), "duration [ms]": one.duration}
            cells["start timestamp [ns]"] = 1_754_690_230_422_467_946 + 10**6 * (
                trial.start + one.onset
            )
            where, unit = (
                ("in reference image", "px") if in_pixels else ("on surface", "normalized")
            )
            x, y = (one.x, one.y) if in_pixels else study.shares(trial, one)
            cells[f"fixation detected {where}"] = x is not None
            rows.append((trial, cells | {f"fixation x [{unit}]": x, f"fixation y [{unit}]": y}))
    if chance(random):
        random.shuffle(rows)
    save(random, export, rows, subject="recording id")
    return export


WRITERS = {
    "A plain table": plain,
    "A plain table of samples": plain_samples,
    "JSON": scanpaths_in_json,
    "EyeLink Data Viewer": data_viewer,
    "EyeLink ASC": eyelink_asc,
    "Tobii Pro Lab": tobii_pro_lab,
    "Tobii Pro Lab, mapped onto a snapshot": tobii_snapshots,
    "Tobii Studio": tobii_studio,
    "Tobii Studio 2": tobii_studio_2,
    "SMI BeGaze": smi_statistics,
    "SMI BeGaze events": smi_events,
    "Gazepoint": gazepoint,
    "Pupil Player": lambda random: _pupil_player(random, scaled=False),
    "Pupil Player, scaled": lambda random: _pupil_player(random, scaled=True),
    "Pupil Cloud": lambda random: _pupil_cloud(random, in_pixels=False),
    "Pupil Cloud's Reference Image Mapper": lambda random: _pupil_cloud(random, in_pixels=True),
}
