"""One made-up cast, as each instrument would write it."""

import gsw
import numpy as np

PLACE, WHEN = (-32.5, -64.25), np.datetime64("2024-08-03T10:20:00")
PRESSURE = np.arange(4.0, 64, 2)
DEPTH = -gsw.z_from_p(PRESSURE, PLACE[0])
TEMPERATURE = 20 - 4 * np.tanh((DEPTH - 30) / 15)
SALINITY = 35.5 + DEPTH / 200
CONDUCTIVITY = gsw.C_from_SP(SALINITY, TEMPERATURE, PRESSURE)
SPEED = gsw.sound_speed_t_exact(
    gsw.SA_from_SP(SALINITY, PRESSURE, *PLACE[::-1]), TEMPERATURE, PRESSURE
)
COLUMNS = {
    "p": PRESSURE,
    "z": DEPTH,
    "t": TEMPERATURE,
    "s": SALINITY,
    "c": CONDUCTIVITY,
    "v": SPEED,
}
COLUMNS |= {"ft": DEPTH / 0.3048, "f": TEMPERATURE * 1.8 + 32, "sm": CONDUCTIVITY / 10}
COLUMNS |= {"us": CONDUCTIVITY * 1000, "abs": PRESSURE + 10.1325, "mpa": PRESSURE / 100}


def rows(template, **changed):
    """`{n}` is the row's number in two digits."""
    columns = COLUMNS | changed
    return "".join(
        template.format(
            n=f"{n:02}", **{name: f"{values[n]:.4f}" for name, values in columns.items()}
        )
        + "\n"
        for n in range(len(PRESSURE))
    )


def cnv(names, body, header="* NMEA UTC (Time) = Aug 03 2024  10:20:00\n"):
    lines = "".join(f"# name {n} = {name}: x\n" for n, name in enumerate(names.split()))
    place = "* NMEA Latitude = 32 30.00 S\n* NMEA Longitude = 064 15.00 W\n"
    return f"* Sea-Bird SBE 9 Data File:\n{place}{header}{lines}*END*\n{body}"


_LAUNCH = """// MK21 EXPORT DATA FILE  (EDF)
Date of Launch:  08/03/2024
Time of Launch:  10:20:00
Latitude      :  32 30.000S
Longitude     :  64 15.000W
"""
_NAVIGATION = """LAT ( ddmm.mmmmmmm,N):  3230.0000000,S
LON (dddmm.mmmmmmm,E): 06415.0000000,W
Time (hh|mm|ss.s): 10:20:00.4
Date (dd/mm/yyyy): 03/08/2024
"""
_MINI = "Now: 03/08/2024 10:20:00\n{}: S/N 1\nLatitude: 50.000\nPressure units: {}\n"
_SEACAST = """[cast header]
Date=2024-08-03
Time=10:20:00
Latitude=-32.5
Longitude=-64.25
SensorName=SV-C-CT.Xchange {}.X SN 1
SensorName=P-T-TU-DO-UV.Xchange P.X SN 2
[data]
"""
_DATAGRAM, _FOOTER = "${},00001,0030,102000,03,08,2024,", "3230.00,S,06415.00,W,0.0,CTD*00\\\n"
_SUMMARY = "\n 4.0, 4.0, 1500.0\n 62.0, 61.0, 1540.0\n 33.0, 32.0, 1520.0\n 17.0, 17.0, 9.0\n"

FILES = {
    "xbt.edf": f"{_LAUNCH}Depth (ft) - Temperature (°F) - Sound Velocity (ft/s)\n"
    + rows("{ft}\t{f}\t5000"),
    "xsv.edf": f"{_LAUNCH}Field1 : Time (sec)\nField2 : Depth (m)\nField3 : Sound Velocity (m/s)\n"
    "// Data\n" + rows("{n}\t{z}\t{v}").replace(".", ","),
    "xctd.edf": f"{_LAUNCH}Depth (m) - Temperature (°C) - Conductivity (mS/cm) - Salinity (ppt)\n"
    + rows("{z}\t{t}\t{c}\t{s}")
    + "63.0\t0.00\t0.00\t35.8\n",
    "aoml-xbt.txt": "Call Sign | AB\nLatitude | 32 30.00 S\nLongitude | 064 15.00 W\nYear | 2024\n"
    "Month | 08\nDay | 03\nHour | 10\nMinute | 20\n=====\n   Depth\t Temperature\n"
    + rows(" {z}\t {t}"),
    "unplaced-ctd.txt": _MINI.format("MiniCTD", "dBar") + rows("{p}\t{t}\t{c}"),
    "unplaced-svp.txt": _MINI.format("MiniSVP", "m")
    + rows("{z}\t{t}\t{v}")
    + "0.1\t20\t0000.000\n",
    "unplaced-rapid.txt": _MINI.format("RapidSV", "ft") + rows("{ft}\t{v}"),
    "unplaced-midas.000": "Previous File Location :\t1\nTime Stamp :\t03/08/2024 10:20:00\n"
    "Date / Time\tCalc. SOS; M/SEC\tPRESSURE;M\tSOUND VELOCITY;M/SEC\t\n"
    + rows("03/08/2024 10:20:{n}\t1500\t{z}\t{v}\t"),
    "swift.vp2": "[HEADER]\nLatitude=-32.5\nLongitude=-64.25\nDataStartTime=2024/08/03 10:20:00\n"
    "[DATA]\nDate/Time\tDepth\tPressure\tSound Velocity\n\tm\tdBar\tMs-1\n"
    + rows("2024/08/03 10:20:{n}.000\t{z}\t{p}\t{v}"),
    "log.aml": "[Header]\nDate=2024-08-03\nTime=10:20:00.00\nGPSLatitude=0\nGPSLongitude=0\n"
    "Latitude=-32.5\nLongitude=-64.25\n[MeasurementMetadata]\nColumns=Date,Time,Cond,TempCT,Pressure\n"
    "Units=yyyy-mm-dd,hh:mm:ss.ss,S/m,C,dBar\n[MeasurementData]\n"
    + rows("2024-08-03,10:20:{n}.00,{sm},{t},{p}"),
    "seacast-sv.csv": _SEACAST.format("SV") + rows("2024-08-03,10:20:{n},{v},{p},007.60"),
    "seacast-ct.csv": _SEACAST.format("CT") + rows("2024-08-03,10:20:{n},{c},{t},{p},007.60"),
    "seacast-headed.csv": _SEACAST.format("SV")
    + "Date,Time,Depth (m),SV (m/s)\n"
    + rows("08/03/24,10:20:{n},{z},{v}"),
    "castaway.csv": "% Device,X\n% Cast time (UTC),2024-08-03 10:20:00\n"
    "% Cast time (local),2024-08-03 07:20:00\n% Default latitude,32\n% Start latitude,-32.5\n"
    "% Start longitude,-64.25\n% \nTime (Seconds),Pressure (Decibar),Temperature (Celsius),"
    "Conductivity (MicroSiemens per Centimeter)\n" + rows("{n},{p},{t},{us}"),
    "mvp.m1": f"Index: 0001\n{_NAVIGATION}<END_OF_HEADER>  \n\n Press, Depth, SV\n dbar, m, m/s\n"
    f"{_SUMMARY}\n{_SUMMARY}\n" + rows(" {p}, {z}, {v}"),
    "mvp.calc": "CALC,0001,08-03-2024,1,meters\nDEPTH (M) VELOCITY (M/S) TEMP (C)\n"
    + rows(" {z} {v} {t}")
    + f" 0  0  0 \n*** NAV ****\n{_NAVIGATION}",
    "mvp.s10": _DATAGRAM.format("MVS10") + rows("{z},{v},,,") + f"12000.00,1675.00,,,\n{_FOOTER}",
    "salinity.s12": _DATAGRAM.format("MVS12") + rows("{z},{v},{t},{s},") + _FOOTER,
    "conductivity.s12": _DATAGRAM.format("MVS12") + rows("{z},{v},{t},{c},") + _FOOTER,
    "mvp.s52": _DATAGRAM.format("MVS52") + rows("{p},,{t},{c},") + _FOOTER,
    "specified.s52": _DATAGRAM.format("AAS52") + rows("{mpa},,{t},{sm},") + _FOOTER,
    "iss.svp": "000 SVPT -32.5 -64.25 102000 24216 SVPMON 000000 00030 61.0 0.0\n"
    + rows("{z} {v}"),
    "iss.d01": "# a note\n2024/216 10:20:00.000 32 30.0 S 064 15.0 W\n" + rows("{z}, {v}"),
    "unplaced-iss.v01": "$MVS10,00001,0030,10,20,00,03,08,2024\n" + rows("{z},{v}"),
    "sst.tob": "SSDA Sea & Sun Technology\nC:\\A.SPJ\nSamstag, 3. August 2024 10:20:00\n"
    " Position :  Lat.:  032° 30.00' S      Lon.:  064° 15.00' W\n;\n"
    "; Datasets  Press  Temp  Cond  SOUND\n;  [ dbar]  [ °C]  [mS/cm]  [ m/s]\n;\n"
    + rows(" {n} {p} {t} {c} {v}"),
    "unplaced-rbr.txt": "Model=RBRconcerto\nChannel[1].name=Conductivity\n\n"
    "     Date & Time    Cond    Temp    Pres\n" + rows("03-Aug-2024 10:20:{n}.000 {c} {t} {abs}"),
    "unplaced.pro": "A title\n3/8/2024\n10:20:0\nA probe\nNotes\n" + rows(" {z} {v} 0.0 0.0"),
    "woce_ct1.csv": "CTD,20240901AB\n#a note\nNUMBER_HEADERS = 6\nDATE = 20240803\nTIME = 1020\n"
    "LATITUDE = -32.5\nLONGITUDE = -64.25\nDEPTH = 500\n"
    "CTDPRS,CTDPRS_FLAG_W,CTDTMP,CTDTMP_FLAG_W,CTDSAL,CTDSAL_FLAG_W\nDBAR,,ITS-90,,PSS-78,\n"
    + rows("{p},2,{t},2,{s},6")
    + "64,2,16,3,35.8,2\nEND_DATA\n",
    "woce_hy1.csv": "BOTTLE,20240901AB\n"
    "STNNBR,DATE,TIME,LATITUDE,LONGITUDE,DEPTH,CTDPRS,CTDTMP,CTDSAL\n"
    ",,,,,METERS,DBAR,ITS-90,PSS-78\n"
    + rows("1,20240803,1020,-32.5,-64.25,500,{p},{t},{s}")
    + "END_DATA\n",
    "odv.txt": "//<Version>ODV Spreadsheet V4.0</Version>\nCruise\tStation\tmon/day/yr\thh:mm\t"
    "Longitude [degrees_east]\tLatitude [degrees_north]\tBot. Depth [m]\tDepth [m]\tQV:ODV\t"
    "Temperature [degC]\tQV:ODV\tSalinity [psu]\tQV:ODV\n"
    "A\t1\t08/03/2024\t10:20\t295.75\t-32.5\t500\t2\t0\t24\t8\t35.5\t0\n"
    + rows("\t\t\t\t\t\t\t{z}\t0\t{t}\t1\t{s}\t0"),
    "plain.cnv": cnv("prDM t190F c1S/m flag", rows("{p} {f} {sm} 0.000e+00")),
    "fathom.cnv": cnv(
        "",
        rows("{t} {p} {s}"),
        "* System UpLoad Time = 2024-Aug-03 12:20:00 +02:00\n"
        + "".join(
            f"#  <Column Number='{n}' ID='{name}'>\n"
            for n, name in enumerate(("t090C", "prdM", "sal11"))
        ),
    ),
    "survey.asvp": "( SoundVelocity  1.0 0 202408031020 -32.5 -64.25 -1 0 0 X P 0030 )\n"
    + rows("{z} {v}"),
    "table.csv": "time,lat,N/S,lon,pressure,temp,temp_qc,psal\n"
    + rows("2024-08-03T10:20Z,32.5,S,-64.25,{p},{t},1,{s}"),
    "argo.csv": "PLATFORM_NUMBER,CYCLE_NUMBER,DATA_MODE,TIME,LATITUDE,LONGITUDE,"
    "PRES,TEMP,TEMP_QC,PSAL\n"
    + rows("1,2,D,2024-08-03 10:20,-32.5,-64.25,{p},{t},1,{s}")
    + "1,2,D,2024-08-03 10:20,-32.5,-64.25,64,16,4,35.8\n",
}
